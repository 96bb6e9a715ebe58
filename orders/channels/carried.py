"""A store knows nothing of replacements and reorders, so it also refunds money that has been carried over to those."""

from collections import Counter
from dataclasses import replace

from orders import money
from orders.channels.mirror import Mirror
from orders.messages.stores import Given
from orders.models import Order, Payment, Refund
from orders.rules import open_returns
from orders.rules.lookup import find
from orders.rules.money import cash


def payments_of(successor: Order) -> list[Payment]:
    """Without what the customer has paid on top, which the store never had."""
    return [one for one in successor.payments if one.method == "carried" and not one.voided]


def refunds_of(successor: Order) -> list[Refund]:
    carried = {one.id for one in payments_of(successor)}
    return [one for one in successor.refunds if one.payment in carried]


def unsent(successor: Order) -> list[Refund]:
    return [one for one in refunds_of(successor) if one.awaits_staff]


def without_replaced(order: Order, part: Given) -> Given:
    """Units that have been replaced are off this order already, and their money is on the new one."""
    if part.line is None:
        return part
    returned = [line for one in order.returns if one.replacements for line in one.lines if line.id == part.line]
    beyond = part.quantity - find(order.lines, part.line, "lines").refundable
    if (replaced := min(beyond, sum(line.settled for line in returned))) <= 0:
        return part
    units = part.quantity - replaced
    amount, tax = (money.share(whole, units, part.quantity) for whole in (part.amount, part.tax))
    return replace(part, quantity=units, amount=amount, tax=tax)


def is_still_open(order: Order, part: Given) -> bool:
    """The order has such goods to ship or to pay back itself, so a refund of them is not a replacement's."""
    if part.line is None:
        return not order.shipping_credited
    line = find(order.lines, part.line, "lines")
    return bool(line.to_ship or line.back_unrefunded > 0 or open_returns.units(order, "claimed")[line.id])


def shares(mirror: Mirror, amount: int, parts: list[Given], *, own_room: int, may_be_theirs: bool) -> Counter[int]:
    """What each successor bears of a refund, by its id. `own_room` is the most that the store's order itself can."""
    room = {
        one.id: sum(cash.unrefunded(one, paid) for paid in payments_of(one)) + sum(task.amount for task in unsent(one))
        for one in mirror.successors
    }
    replaced = sum(part.amount - without_replaced(mirror.order, part).amount for part in parts)
    wanted = min(max(replaced, amount - own_room), amount)
    # Once the new goods have left, the customer has units that are alike, and the named ones come off this order.
    meant = [one for one in mirror.successors if may_be_theirs and (one.units_to_ship or not parts)]
    if fitting := [one.id for one in meant if room[one.id] == amount > 0]:
        return Counter({fitting[-1]: amount})
    found: Counter[int] = Counter()
    for id in sorted(room, key=lambda id: room[id] != wanted):
        found[id] = min(room[id], wanted - found.total())
    return +found
