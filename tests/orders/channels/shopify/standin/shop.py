"""What customers and the merchant do in the store. The API's mutations come down to the same steps."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import wraps
from itertools import count

from tests.orders.channels.shopify.standin.books import (
    HOME,
    Agreement,
    Fulfilment,
    Item,
    Order,
    Refund,
    Rejected,
    Sale,
    Task,
    Transaction,
    rounded,
)

CARD, GIFT_CARD, COD, BANK = "shopify_payments", "gift_card", "Cash on Delivery (COD)", "Bank Deposit"
MANUAL = COD, BANK, "manual"
ADDRESS = {"name": "Ada Byron", "address1": "Hauptstr. 1", "city": "Berlin", "zip": "10115", "countryCodeV2": "DE"}
#: For each way to pay: the first transaction's kind, its gateway and its status.
_CHECKOUTS = {
    "card": ("SALE", CARD, "SUCCESS"),
    "paypal": ("SALE", "paypal", "SUCCESS"),
    "authorised": ("AUTHORIZATION", CARD, "SUCCESS"),
    "processing": ("SALE", CARD, "PENDING"),
    "cod": ("SALE", COD, "PENDING"),
    "bank": ("SALE", BANK, "PENDING"),
}


def changes(*topics):
    """The step is atomic, moves the order's date and sends these webhooks."""

    def decorate(step):
        @wraps(step)
        def run(self, order, *args, **kwargs):
            with self.lock:
                result = step(self, order, *args, **kwargs)
                order.updated_at = self.now()
                for topic in (*topics, "orders/updated"):
                    self.announce(topic, order)
                return result

        return run

    return decorate


class Shop:
    def __init__(self, lock, announce):
        self.lock, self.announce = lock, announce
        self.locations, self.untracked = [HOME], set()
        self.orders, self._names = {}, count(1001)
        #: What is available, by SKU and location. A SKU that is not here is not tracked.
        self.available = {}
        #: Shopify's mails to customers, beyond the order's confirmation: each a kind and an order.
        self.mails = []
        #: The status that the gateway gives the next refunds. DECLINED refuses the call.
        self.refund_status = "SUCCESS"
        self.skew = timedelta()

    def now(self):
        return (datetime.now(UTC) + self.skew).replace(microsecond=0)

    def place(self, *lines, shipping=(), discount=0, tip=0, fees=(), pay="card", gift_card=0, days_ago=0, **facts):
        with self.lock:
            at = self.now() - timedelta(days=days_ago)
            order = Order(f"#{next(self._names)}", at, at, **{"address": dict(ADDRESS), **facts})
            order.lines, order.shipping, order.fees = list(lines), list(shipping), list(fees)
            _allocate(discount, [line for line in lines if line.kind == "PRODUCT"])
            if tip:
                order.lines.append(Item(None, 1, tip, ships=False, kind="TIP"))
            order.agreements.append(Agreement("ORDER", [order.sell(item) for item in order.items]))
            for line in order.lines:
                self._commit(order, line, line.quantity)
            if gift_card:
                order.transactions.append(Transaction("SALE", gift_card, GIFT_CARD, at))
            if pay and order.total > gift_card:
                kind, gateway, status = _CHECKOUTS[pay]
                order.transactions.append(Transaction(kind, order.total - gift_card, gateway, at, status))
            self.orders[order.id] = order
            self.announce("orders/create", order)
            return order

    def _commit(self, order, line, units):
        if line.kind == "TIP":
            return
        if not (task := next((one for one in order.tasks if one.location == line.location), None)):
            order.tasks.append(task := Task(line.location, {}))
        task.left[line] = task.left.get(line, 0) + units
        self._restock(line.sku, line.location, -units)

    def _restock(self, sku, location, units):
        if location in self.available.get(sku, {}):
            self.available[sku][location] += units

    @changes("orders/paid", "order_transactions/create")
    def collect(self, order, amount=None):
        """Capture the authorisation, see the pending payment arrive, or take by card what an edit has added."""
        authorised, pending = order.unsettled("AUTHORIZATION", "SUCCESS"), order.unsettled("SALE", "PENDING")
        parent = next(iter(authorised + pending), None)
        kind, gateway = "CAPTURE" if authorised else "SALE", parent.gateway if parent else CARD
        order.transactions.append(Transaction(kind, amount or order.outstanding, gateway, self.now(), parent=parent))

    @changes("order_transactions/create")
    def void(self, order):
        for one in order.unsettled("AUTHORIZATION", "SUCCESS") + order.unsettled("SALE", "PENDING"):
            order.transactions.append(Transaction("VOID", one.amount, one.gateway, self.now(), parent=one))

    @changes()
    def move(self, order, **address):
        order.address = order.address | address

    @changes()
    def hold(self, order, held=True):
        for task in order.tasks:
            task.held = held

    @changes("orders/edited")
    def edit(self, order, quantities=(), add=(), shipping=None):
        """No money moves. What is removed stays in its line, and shows as a refund with no transaction."""
        sales = []
        for sku, quantity in dict(quantities).items():
            line = order.line(sku)
            more = quantity - (line.quantity - line.gone)
            if -more > order.unshipped(line):
                raise Rejected("Only unfulfilled units can be removed.")
            if more < 0:
                sales.append(self._take_back(order, line, -more, "CANCEL"))
            elif more:
                before = order.value(line), sum(line.taxes)
                line.quantity += more
                sales.append(order.sell(line, more, before))
                self._commit(order, line, more)
        for line in add:
            order.lines.append(line)
            sales.append(order.sell(line))
            self._commit(order, line, line.quantity)
        if shipping is not None:
            for old in [one for one in order.shipping if not one.gone]:
                old.removed = True
                sales.append(order.take_back(old, 1))
            order.shipping += shipping
            sales += map(order.sell, shipping)
        if removed := [sale for sale in sales if sale.action == "RETURN"]:
            order.refunds.append(Refund(self.now(), removed, []))
        order.edited = True
        order.agreements.append(Agreement("ORDER_EDIT", sales))

    @changes("refunds/create")
    def exchange(self, order, sku, new):
        """One unit comes back and pays for the new line, which is on the same order. What is left of it is refunded."""
        back, sold = self._take_back(order, order.line(sku), 1, "RETURN"), order.sell(new)
        order.lines.append(new)
        self._commit(order, new, new.quantity)
        payouts = split(order, max(-back.amount - sold.amount, 0))
        paid_back = [Transaction("REFUND", part, paid.gateway, self.now(), parent=paid) for paid, part in payouts]
        order.transactions += paid_back
        order.refunds.append(Refund(self.now(), [back], paid_back))
        order.agreements.append(Agreement("RETURN", [back, sold]))

    def _take_back(self, order, line, units, restock):
        if restock == "CANCEL":
            left = units
            for task in order.tasks:
                if taken := min(left, task.left.get(line, 0)):
                    task.left[line], left = task.left[line] - taken, left - taken
        if restock != "NO_RESTOCK":
            self._restock(line.sku, line.location, units)
        return order.take_back(line, units, restock)

    def refund(self, order, lines=(), shipping=False, amount=None, restock=None, note=None, duties=False):
        """As the merchant does it. Without an amount, it is what the goods and shipping are worth."""
        with self.lock:
            named = [(order.line(sku), units) for sku, units in dict(lines).items()]
            units = [(line, n, restock or ("CANCEL" if order.unshipped(line) >= n else "RETURN")) for line, n in named]
            charges = [line.duty for line, _ in named if duties and line.duty]
            return self.book_refund(
                order, units, shipping, lambda worth: split(order, worth if amount is None else amount), note, charges
            )

    @changes("refunds/create")
    def book_refund(self, order, units, shipping, payouts, note=None, duties=(), notify=True):
        """`shipping` is an amount, or True for all. `payouts` gives payments and amounts for what that is worth."""
        asked = Counter()
        for line, quantity, restock in units:
            asked[line] += quantity
            if asked[line] > line.quantity - line.gone:
                raise Rejected("Quantity cannot refund more items than were purchased", "refundLineItems")
            if quantity > {"CANCEL": order.unshipped(line), "RETURN": order.shipped(line)}.get(restock, quantity):
                raise Rejected(f"Cannot {restock.lower()} more items than are in that state", "refundLineItems")
        carriage = [one for one in order.shipping if order.value(one) > one.value_gone]
        if shipping is not True and shipping > sum(map(order.price_left, carriage)):
            raise Rejected("Shipping refund amount is more than what is left of the shipping", "shipping")
        sales = [self._take_back(order, *one) for one in units] + [order.take_back(duty, 1) for duty in duties]
        if shipping is True:
            sales += [order.take_back(one, 1) for one in carriage]
        elif shipping:
            sales.append(_part_of_shipping(order, carriage[0], shipping))
        transactions = [
            Transaction("REFUND", amount, paid.gateway if paid else "cash", self.now(), self._status(paid), paid)
            for paid, amount in payouts(-sum(sale.amount for sale in sales))
        ]
        order.transactions += transactions
        order.refunds.append(refund := Refund(self.now(), sales, transactions, note))
        order.agreements.append(Agreement("REFUND", sales, refund))
        self.mails += [("refund", order)] * bool(notify and transactions)
        return refund

    def _status(self, payment):
        return self.refund_status if payment and payment.gateway not in (GIFT_CARD, *MANUAL) else "SUCCESS"

    @changes("order_transactions/create")
    def settle_refunds(self, order, status="SUCCESS"):
        for one in order.transactions:
            if (one.kind, one.status) == ("REFUND", "PENDING"):
                one.status = status

    @changes("orders/cancelled")
    def cancel(self, order, refund=True, restock=True, notify=True):
        """What is left of the lines goes into a refund, whether or not money goes with it."""
        kind = "CANCEL" if restock else "NO_RESTOCK"
        units = [
            (line, line.quantity - line.gone, kind if line.kind != "TIP" else "NO_RESTOCK") for line in order.lines
        ]
        units = [(line, min(n, order.unshipped(line)) if how == "CANCEL" else n, how) for line, n, how in units]
        everything = [(paid, order.refundable(paid)) for paid in order.payments if refund and order.refundable(paid)]
        if (units := [one for one in units if one[1]]) or everything:
            self.book_refund(order, units, refund, lambda worth: everything, notify=False)
        self.void(order)
        for task in order.tasks:
            task.left = dict.fromkeys(task.left, 0)
        order.cancelled_at = self.now()
        self.mails += [("cancellation", order)] * notify

    def fulfil(self, order, lines=None, **tracking):
        """As the merchant does it, with a fulfilment for each location."""
        with self.lock:
            for task in order.tasks:
                wanted = {line: n if lines is None else lines.get(line.sku, 0) for line, n in task.left.items()}
                if units := {line: n for line, n in wanted.items() if n}:
                    self.book_fulfilment(order, [(task, units)], **tracking)
            return order.fulfilments[-1]

    @changes("fulfillments/create")
    def book_fulfilment(self, order, wanted, company=None, numbers=(), notify=True):
        for task, units in wanted:
            if task.held or not any(task.left.values()):
                raise Rejected(f"Fulfillment order {task.id} has an unfulfillable status.", "fulfillment")
            if any(not 0 < quantity <= task.left[line] for line, quantity in units.items()):
                raise Rejected("Invalid fulfillment order line item quantity requested.", "fulfillment")
        sent = Counter()
        for task, units in wanted:
            sent.update(units)
            task.left = {line: left - units.get(line, 0) for line, left in task.left.items()}
        order.fulfilments.append(Fulfilment(self.now(), task, dict(sent), company, list(numbers)))
        self.mails += [("shipping", order)] * notify
        return order.fulfilments[-1]

    @changes("fulfillments/update")
    def track(self, order, fulfilment, company=None, numbers=(), notify=True):
        fulfilment.company, fulfilment.numbers = company, list(numbers)
        self.mails += [("tracking", order)] * notify

    @changes("fulfillments/update")
    def unfulfil(self, order, fulfilment):
        fulfilment.status = "CANCELLED"
        order.tasks.append(Task(fulfilment.task.location, dict(fulfilment.units)))

    def delete(self, order):
        with self.lock:
            del self.orders[order.id]
            self.announce("orders/delete", order)

    def stock(self, sku, available, location=HOME):
        self.available.setdefault(sku, {})[location] = available


def _allocate(discount, lines):
    """An order's discount goes to the lines by their prices, and the last takes the odd cent."""
    whole = sum(line.net for line in lines)
    for line in lines if discount else ():
        share = rounded(Decimal(discount) * line.net / whole)
        discount, whole = discount - share, whole - line.net
        line.discounts = [*line.discounts, share]


def _part_of_shipping(order, line, amount):
    """The amount is a price like the shipping's own, so tax comes on top unless prices include it."""
    tax = rounded(Decimal(sum(line.taxes) - line.tax_gone) * amount / order.price_left(line))
    amount += 0 if order.taxes_included else tax
    line.value_gone, line.tax_gone = line.value_gone + amount, line.tax_gone + tax
    return Sale("RETURN", line, -1, -amount, -tax)


def split(order, amount):
    """Shopify suggests gift cards first."""
    left, payouts = amount, []
    for paid in sorted(order.payments, key=lambda one: one.gateway != GIFT_CARD):
        if part := min(left, order.refundable(paid)):
            payouts.append((paid, part))
            left -= part
    return payouts
