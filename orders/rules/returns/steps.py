"""What the commands about a return decide. `open_returns.follow` then gives the return the status that is right."""

from collections import Counter

from actors import Effects, now
from orders import events, messages
from orders.models.location import locations_of
from orders.models.record import OrderRecord as Order
from orders.models.returns import Return, ReturnLine
from orders.refusals import NoOpenReturn, NothingReceived, TooManyUnits, invalid
from orders.rules import inventory, mails, open_returns, parcels
from orders.rules.inventory import Shelf
from orders.rules.lookup import Picked, find, pick
from orders.rules.money import credits, fees


def request(order: Order, msg: messages.RequestReturn) -> Effects:
    reasons: dict[int, list[str]] = {}
    for at, wanted in enumerate(msg.lines):
        if not wanted.reason.strip():
            raise invalid(f"lines[{at}].reason", "Say why it is to come back.")
        reasons.setdefault(wanted.id, []).append(wanted.reason.strip())
    picked = pick(order, _units(msg.lines), open_returns.returnable(order), "returned")
    lines = [ReturnLine(line.id, count, "; ".join(reasons[line.id]), awaited=count) for line, count in picked]
    one = begin(order, lines, msg.wish, msg.note)
    return [events.ReturnRequested(one.id, {line.id: line.quantity for line in lines}, msg.wish)]


def begin(order: Order, lines: list[ReturnLine], wish: str, note: str = "") -> Return:
    return order.returns.add(Return(status="requested", wish=wish, lines=lines, note=note, requested_at=now()))


def _units(lines: list[messages.UnitsToReturn] | list[messages.ArrivedUnits]) -> list[messages.Units]:
    return [messages.Units(line.id, line.quantity) for line in lines]


def open_return(order: Order, id: int) -> Return:
    one = find(order.returns, id, "return_id")
    if not one.is_open:
        raise NoOpenReturn(f"That return is {one.status} already.")
    return one


def approve(order: Order, msg: messages.ApproveReturn) -> Effects:
    one = open_return(order, msg.return_id)
    if one.status != Return.Status.REQUESTED:
        raise NoOpenReturn(f"That return is {one.status} already.")
    one.status, one.answer = Return.Status.APPROVED.value, msg.answer
    return [events.ReturnApproved(one.id), *mails.send(order, "return_approved", return_id=one.id)]


def decline(order: Order, msg: messages.DeclineReturn) -> Effects:
    one = open_return(order, msg.return_id)
    if not any(line.claimed for line in one.lines):
        raise NoOpenReturn("All of that return has been refunded or replaced. Withdraw it to stop waiting for it.")
    one.answer = msg.reason
    return open_returns.end(one, Return.Status.DECLINED) + mails.send(order, "return_declined", return_id=one.id)


def withdraw(order: Order, msg: messages.WithdrawReturn) -> Effects:
    one = open_return(order, msg.return_id)
    if not (given_up := {line.id: line.awaited for line in one.lines if line.awaited}):
        raise NoOpenReturn("All of that return has come. Refund, replace or decline it.")
    for line in one.lines:
        line.awaited = 0
    return [events.ReturnWithdrawn(one.id, given_up)]


def receive(order: Order, msg: messages.ReceiveItems, shelf: Shelf) -> Effects:
    one = open_return(order, msg.return_id)
    own = {line.id: line for line in one.lines}
    damaged: Counter[int] = Counter()
    for at, arrived in enumerate(msg.lines):
        if not 0 <= arrived.damaged <= arrived.quantity:
            raise invalid(f"lines[{at}].damaged", "It cannot be more than the units that have come.")
        # A warehouse, whose commands always have a location, is not told what the order's other lines are.
        if msg.location and arrived.id not in own:
            raise invalid(f"lines[{at}].id", "This return does not have that line.")
        damaged[arrived.id] += arrived.damaged
    try:
        picked = pick(order, _units(msg.lines), lambda line: own[line.id].awaited if line.id in own else 0, "received")
    except TooManyUnits as refusal:
        raise TooManyUnits(
            f"{refusal} Book in what it does not await with `receive_return`.", **refusal.details
        ) from None
    for line, count in picked:
        own[line.id].awaited -= count
        own[line.id].received += count
        own[line.id].damaged += damaged[line.id]
    parcels.count_back(order, picked)
    sellable = [(line, count - damaged[line.id]) for line, count in picked if count > damaged[line.id]]
    both = ({line.id: count for line, count in sellable}, True), (dict(+damaged), False)
    received: Effects = [events.ReturnReceived(lines, restocked, one.id) for lines, restocked in both if lines]
    return received + restock(order, sellable, shelf, msg.location)


def restock(order: Order, picked: Picked, shelf: Shelf, location: str | None) -> Effects:
    place = None if location is None else locations_of(order.tenant).named(location, "location").number
    return inventory.restock(picked, shelf, place)


def refund(order: Order, msg: messages.RefundReturn) -> Effects:
    one = open_return(order, msg.return_id)
    picked = credit(order, one, "to_settle")
    order.new_returns.update({line.id: count for line, count in picked})
    if msg.shipping:
        credits.credit_shipping(order)
    one.fee += fees.charge(order, msg.fee, msg.fee_tax_rate)
    return [events.ReturnRefunded(one.id, {line.id: count for line, count in picked}, msg.fee)]


def credit(order: Order, one: Return, which: str) -> Picked:
    """Takes those of the return's units off the price that this count of its lines has."""
    settled = ((line.id, open_returns.settle(order, one, line, getattr(line, which))) for line in one.lines)
    if not (picked := [(find(order.lines, id, "lines"), count) for id, count in settled if count]):
        raise NothingReceived
    credits.credit_units(order, picked)
    return picked
