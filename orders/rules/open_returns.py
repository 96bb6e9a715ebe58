"""Which units the open returns have a claim on.

Units of a line are alike. So whichever command takes one back or credits it, that counts for an open return first, and
no unit can be paid for both through a return and beside it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from operator import attrgetter

from actors import Effects, now
from orders import events
from orders.models.parts import Line
from orders.models.record import OrderRecord as Order
from orders.models.returns import Return, ReturnLine, is_open
from orders.rules.lookup import Picked

#: How many of a line's units something can be done with.
Limit = Callable[[Line], int]


def of(order: Order) -> list[Return]:
    return list(order.returns.where(is_open, True)) if Order.returns.peek(order) else []


def units(order: Order, count: str) -> Counter[int]:
    """One of the counts of a `ReturnLine` over all open returns, by the line's id."""
    sums: Counter[int] = Counter()
    for one in of(order):
        for line in one.lines:
            sums[line.id] += getattr(line, count)
    return sums


def awaited(order: Order) -> Limit:
    sums = units(order, "awaited")
    return lambda line: sums[line.id]


def replaceable(order: Order) -> Limit:
    """Units that were sent, are still charged for, and are in no open return."""
    claimed = units(order, "claimed")
    return lambda line: max(line.out + line.back_unrefunded - claimed[line.id], 0)


def returnable(order: Order) -> Limit:
    """Of those, the ones that the customer has."""
    free, coming = replaceable(order), awaited(order)
    return lambda line: min(free(line), line.out - coming(line))


def exchangeable(order: Order) -> Limit:
    """Of those, the ones that are back."""
    free, back = replaceable(order), back_unclaimed(order)
    return lambda line: max(min(free(line), back(line)), 0)


def back_unclaimed(order: Order) -> Limit:
    """`Line.back_unrefunded`, without the units that a return has yet to settle."""
    waiting = units(order, "to_settle")
    return lambda line: line.back_unrefunded - waiting[line.id]


def _share_out(order: Order, picked: Picked, room: Callable[[ReturnLine], int]) -> list[tuple[Return, ReturnLine, int]]:
    """Among the open returns, oldest first."""
    left, shares = Counter({line.id: count for line, count in picked}), []
    for one in of(order):
        for line in one.lines:
            if count := min(left[line.id], room(line)):
                left[line.id] -= count
                shares.append((one, line, count))
    return shares


def count_arrival(order: Order, picked: Picked, *, refund: bool) -> tuple[Picked, Picked]:
    """For units that came with no return named. Gives those that returns settle now, and those that none awaited."""
    taken: dict[int, int] = defaultdict(int)
    settled: dict[int, int] = defaultdict(int)
    for one, line, count in _share_out(order, picked, attrgetter("awaited")):
        line.awaited, line.received = line.awaited - count, line.received + count
        taken[line.id] += count
        settled[line.id] += settle(order, one, line, min(count, line.to_settle) if refund else 0)
    rest = [(line, count - taken[line.id]) for line, count in picked]
    return [(line, settled[line.id]) for line, _ in picked], rest


def count_credit(order: Order, picked: Picked) -> None:
    """For units that were sent, and are credited with no return named. Those that have come count first."""
    for room in "to_settle", "claimed":
        taken: dict[int, int] = defaultdict(int)
        for one, line, count in _share_out(order, picked, attrgetter(room)):
            taken[line.id] += settle(order, one, line, count)
        picked = [(line, count - taken[line.id]) for line, count in picked]


def settle(order: Order, one: Return, line: ReturnLine, count: int) -> int:
    """The caller credits them."""
    if count:
        line.settled += count
        order.new_settlements.append((one.id, line.id, count))
    return count


def follow(order: Order) -> Effects:
    """After every handler: nothing is awaited that is no longer out, and a return with nothing left to do ends."""
    if not (unfinished := of(order)):
        return []
    out = {line.id: line.out for line in order.lines}
    effects: Effects = []
    for one in unfinished:
        for line in one.lines:
            line.awaited = min(line.awaited, out[line.id])
            out[line.id] -= line.awaited
        if one.awaited:
            continue
        if one.to_settle:
            one.status = Return.Status.RECEIVED.value
        elif one.replacements:
            effects += end(one, Return.Status.REPLACED)
        else:
            settled = any(line.settled for line in one.lines)
            effects += end(one, Return.Status.REFUNDED if settled else Return.Status.WITHDRAWN)
    return effects


def end(one: Return, status: Return.Status) -> Effects:
    one.status, one.ended_at = status.value, now()
    for line in one.lines:
        line.awaited = 0
    return [events.ReturnEnded(one.id, one.status)]
