"""Exchanges and replacements: new orders that get the value of units which are taken off this one.

The two orders together cost the customer what one would that had only the goods which they keep. So the new order gets
the money, and also the goodwill and the forgiven shortfall that went with those units.
"""

from dataclasses import replace
from itertools import count

from actors import Effects, Then
from orders import details, events, messages
from orders.models.record import OrderRecord as Order
from orders.models.returns import REPLACES, Return, ReturnLine, Successor
from orders.refusals import invalid
from orders.rules import mails, open_returns, payments
from orders.rules.lookup import pick
from orders.rules.money import carrying, credits, fees, journal, pricing, sales
from orders.rules.returns import steps

#: It leaves room for an ending within the longest reference.
_LONGEST_STEM = 190


def begin(order: Order, msg: messages.Replace | messages.Exchange) -> Effects:
    """Credits the units. Settling then knows what they have set free, and calls `place`."""
    before = order.due, _goodwill_that_counts(order), order.written_off
    one, missing = _return_meant(order, msg)
    credited = {line.id: (line.credited, line.credited_tax) for line in order.lines}
    picked = steps.credit(order, one, "to_settle" if missing == "wait" else "claimed")
    for line in one.lines if missing == "keep" else ():
        line.awaited = 0
    if isinstance(msg, messages.Exchange):
        one.fee += fees.charge(order, msg.fee, msg.fee_tax_rate)
        items = msg.items
        for at, item in enumerate(items):
            pricing.Part.of(item).check(f"items[{at}].", order.prices_include_tax, item.discount)
    else:
        items = []
        for line, units in picked:
            amount, tax = credited[line.id]
            # A store's id stands for its own line, which is the original's.
            same = replace(sales.as_new(line), quantity=units, external_id="")
            items.append(sales.costing(order, same, line.credited - amount, line.credited_tax - tax))
    reference = carrying.other_reference(order, msg.reference or _free_reference(order))
    one.replacements = [*one.replacements, reference]
    order.successor = Successor(one.id, reference, _order_for(order, items), *before)
    if one.status == Return.Status.REQUESTED and missing == "advance" and one.awaited:
        return steps.approve(order, messages.ApproveReturn(one.id))
    return []


def _return_meant(order: Order, msg: messages.Replacing) -> tuple[Return, str]:
    """With what is to become of its goods that have not come. Lines that are in no return get one for the record."""
    if msg.return_id is not None and msg.lines is None:
        return steps.open_return(order, msg.return_id), msg.missing
    if msg.return_id is not None or msg.lines is None:
        raise invalid("lines", "Name either a return, or else lines that are in none.")
    if msg.missing == "advance":
        raise invalid("missing", "Request a return first for goods that are to come back.")
    if isinstance(msg, messages.Exchange):
        wish, picked = (
            "exchange",
            pick(order, msg.lines, open_returns.exchangeable(order), "exchanged without a return"),
        )
    else:
        wish, picked = (
            "replacement",
            pick(order, msg.lines, open_returns.replaceable(order), "replaced without a return"),
        )
    back = open_returns.exchangeable(order)
    lines = [ReturnLine(line.id, units, "", received=min(units, back(line))) for line, units in picked]
    for line in lines:
        line.awaited = line.quantity - line.received
    return steps.begin(order, lines, wish), "keep"


def _free_reference(order: Order) -> str:
    taken = type(order)._default_manager.filter(tenant=order.tenant)
    numbers = count(1 + sum(len(one.replacements) for one in order.returns))
    references = (f"{order.key[:_LONGEST_STEM]}-R{number}" for number in numbers)
    return next(reference for reference in references if not taken.filter(key=reference).exists())


def _order_for(order: Order, items: list[messages.NewLine]) -> messages.Create:
    customer = details.values_of(order.customer)
    customer["metadata"] = {REPLACES: order.key}
    return messages.Create(
        **customer,
        currency=order.currency,
        lines=items,
        prices_include_tax=order.prices_include_tax,
        payment_method=order.payment_method if order.payment_method in order.shop.methods else "card",
    )


def _goodwill_that_counts(order: Order) -> int:
    return order.goodwill and min(order.goodwill, sum(amount for amount, _ in credits.charged(order).values()))


def place(order: Order, new: Successor, surplus: int) -> Effects:
    """What the new order does not need of the surplus stays here, and is refunded like any other."""
    due = sum(pricing.Part.of(line).amount(order.prices_include_tax) for line in new.create.lines)
    goodwill = min(max(new.goodwill - _goodwill_that_counts(order), 0), due)
    order.goodwill -= goodwill
    carried = min(surplus, due - goodwill)
    forgiven = min(new.written_off - order.written_off, due - goodwill - carried) if _was_a_shortfall(order, new) else 0
    due -= goodwill + carried + forgiven

    successor = order.ref(new.reference, tenant=order.tenant)
    placing, money = carrying.place(order, new.reference, new.create, carried)
    handing = messages.TakeOver(f"It replaces goods of order {order.key}.", money, goodwill, forgiven)
    effects = [events.Replaced(new.return_id, new.reference, carried), *placing, Then(handing, to=successor)]
    if due:
        # Goods that were sent on trust are replaced on trust, as long as the customer owes no more than before.
        trusted = due <= new.due - order.due or order.payment_method == "cash_on_delivery"
        effects.append(Then(messages.Accept() if trusted else messages.RequestPayment(), to=successor))
    return effects


def _was_a_shortfall(order: Order, new: Successor) -> bool:
    """A bad debt or a chargeback is money that the customer has kept, and buys them no further goods."""
    charged_back = any(refund.chargeback and refund.counts for refund in order.refunds)
    return not charged_back and new.written_off <= payments.largest_shortfall(order)


def take_over(order: Order, msg: messages.TakeOver) -> Effects:
    order.goodwill += msg.goodwill
    credits.apportion(order)
    journal.post(order, journal.WRITE_OFF, -msg.written_off)
    effects: Effects = [events.WrittenOff(msg.written_off)] if msg.written_off else []
    for part in msg.payments:
        effects += payments.carry_in(order, part)
    return effects + mails.send(order, "replacement")
