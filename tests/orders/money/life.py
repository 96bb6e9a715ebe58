"""One order's random life: what has been sent to it, and the comparison with the model that follows each step."""

from collections import Counter
from fractions import Fraction
from random import Random

from actors import Refused
from orders.messages import Repaying
from tests.orders.money import baskets, warehouse
from tests.orders.money.model import Model
from tests.orders.money.prices import parts_of

UNPAID = ("NEW", "AWAITING_PAYMENT", "ACCEPTED")
OPEN = (*UNPAID, "PAID")


class Disagreement(AssertionError):
    pass


class Life:
    def __init__(self, seed, desk):
        self.seed, self.dice, self.desk = seed, Random(seed), desk
        create = baskets.some_order(self.dice)
        self.story, self.happened = [create], Counter(baskets.kinds_in(create))
        self.cash_on_delivery = create.payment_method == "cash_on_delivery"
        desk.place(create)
        self.begin(parts_of(create))

    def begin(self, parts):
        self.model = Model(parts)
        #: By a refund's place in the order: the goodwill that it gave, or if it was made elsewhere, how much of it
        #: was not owed and how much of that lowered the price.
        self.gifts, self.unexplained, self.advances = Counter(), Counter(), Counter()
        #: By a payment's place in the order.
        self.disputes = {}
        self.due_before = 0
        #: The last step was a return.
        self.came_back = False
        #: Staff have released the hold for what is due.
        self.may_ship_unpaid = False
        #: The references of its exchanges and replacements, and one with its own life that is to go on instead.
        self.replacements, self.next = set(), None

    @property
    def order(self):
        return self.desk.order

    def send(self, message, *kinds):
        """Whether the order took it. If so, these kinds of step have happened."""
        known, books = len(self.order.refunds), warehouse.books(self.order)
        self.story.append(message)
        try:
            self.desk.send(message)
        except Refused:
            self.story.pop()
            return False
        if not warehouse.lets_through(self, books):
            return False
        self.happened.update(kind for kind in kinds if kind)
        self.new_refunds = dict(list(enumerate(self.order.refunds))[known:])
        if isinstance(message, Repaying) and message.payment and self.new_refunds:
            self.happened["refund to a named payment"] += 1
            self.expect("the payment refunded", {one.payment for one in self.new_refunds.values()}, {message.payment})
        return True

    def expect(self, what, got, right, within=0):
        if got != right and not (within and abs(got - right) <= within):
            story = "\n".join(map(repr, self.story))
            raise Disagreement(f"{what}: {got}, and not {right}, in life {self.seed}:\n{story}")

    def settle(self):
        model, status = self.model, self.order.status
        *lines, shipping = model.parts
        if status in ("SHIPPED", "RETURNED") and self.nothing_arrives():
            model.take_off({shipping: shipping.billed})
        model.settle()
        self.came_back |= model.end_returns()
        undecided = any(claim.unpaid for claim in model.claims())
        if (self.came_back or model.due > self.due_before or status == "RETURNED") and not undecided:
            model.let_off(self.refused())
            if status == "RETURNED":
                waived = [line for line in lines if line.ships or self.cash_on_delivery]
                model.stop_asking(waived if model.replaced else [shipping, *waived])
            model.settle()
        self.may_ship_unpaid &= model.due <= self.due_before
        self.due_before, self.came_back = model.due, False

    def nothing_arrives(self):
        gone = not any(part.out or part.waiting for part in self.model.parts)
        return gone and self.order.shipments and not any(line.returned for line in self.order.lines)

    def refused(self):
        lines = self.model.parts[:-1]
        unaccepted = ["returned", "shipped"] if self.cash_on_delivery else ["returned"]
        refused = sum((Counter(one.units) for one in self.order.shipments if one.status in unaccepted), Counter())
        return {part: min(refused[line.id], part.back) for line, part in zip(self.order.lines, lines, strict=True)}

    def compare(self):
        self.settle()
        order, model, entries = self.order, self.model, self.desk.entries
        self.expect("the price", order.paid - order.refunded + order.due - order.owed, model.price)
        self.expect("the cash kept", order.paid - order.refunded, model.held)
        self.expect("the write-offs", order.written_off, model.written_off)
        self.expect("the refunds", sum(refund.amount for refund in order.refunds if refund.counts), order.refunded)

        def total(*kinds):
            return sum(entry.amount for entry in entries if entry.kind in kinds)

        self.expect("the journal's sales less credits", total("sale", "credit"), model.worth)
        self.expect("the journal's write-offs", -total("write_off"), model.written_off)
        self.expect("the journal's cash", -total("payment", "refund", "chargeback"), model.held)
        for rate in {part.rate for part in model.parts} | {entry.tax_rate for entry in entries}:
            self.compare_tax(rate, [part for part in model.parts if part.rate == rate])
        self.compare_state()
        if self.next:
            self.desk.turn_to(self.next[0])
            vars(self).update(vars(self.next[1]))

    def compare_tax(self, rate, parts):
        model, entries = self.model, [entry for entry in self.desk.entries if entry.tax_rate == rate]
        charged, stands = sum(part.tax for part in parts), sum(entry.tax for entry in entries)
        self.expect(f"the tax charged at {rate}", sum(entry.tax for entry in entries if entry.kind == "sale"), charged)
        self.expect(f"the tax credited at {rate} is within that charged", 0 <= charged - stands <= charged, True)
        kept, value = sum(part.tax - part.tax_off for part in parts), sum(part.left for part in parts)
        # A credit by amount is divided over the rates. Each share is rounded to a cent, and then so is its tax.
        share = Fraction(model.worth, model.goods) if value else 1
        rounding = Fraction(kept, value) + Fraction(1, 2) if 0 < share < 1 else 0
        self.expect(f"the tax kept at {rate}", stands, kept * share, within=rounding)

    def compare_state(self):
        order, model = self.order, self.model
        holds, waiting = {hold.kind for hold in order.open_holds}, [part.waiting for part in model.parts[:-1]]
        unpaid = order.status == "PAID" and model.due > 0 and not self.may_ship_unpaid
        self.expect("held for its balance", "balance" in holds, unpaid)
        self.expect("waiting for money that has come", order.status in UNPAID and order.paid and not model.due, False)
        self.expect(
            "the open returns", [at for at, one in enumerate(order.returns) if one.is_open], list(model.returns)
        )
        if order.status != "CANCELLED":
            self.expect("the units to ship", [line.to_ship for line in order.lines], waiting)
        if order.status in OPEN and order.shipments:
            self.expect("open for a reason", bool(holds or any(waiting)), True)
