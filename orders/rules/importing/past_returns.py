"""Returns as a file has them. It names lines by their numbers, from 1, in place of their ids."""

from dataclasses import fields, replace

from actors import CHILD_IDS, Append, Effects, Invalid
from orders.models.record import OrderRecord as Order
from orders.models.reordering import Reordering
from orders.models.returns import REPLACES, Return, ReturnLine
from orders.rules import open_returns
from orders.rules.importing.past import PastReturn, PastReturnLine


def of(order: Order) -> list[PastReturn]:
    return [
        replace(
            PastReturn(**{field.name: getattr(one, field.name) for field in fields(PastReturn)}),
            lines=[replace(PastReturnLine(**vars(line)), id=line.id % CHILD_IDS) for line in one.lines],
            replacements=tuple(one.replacements),
        )
        for one in order.returns
    ]


def restore(order: Order, past: list[PastReturn]) -> Effects:
    for number, was in enumerate(past, 1):
        named = [line.id for line in was.lines]
        if not named or len(set(named)) < len(named) or max(named) > len(order.lines):
            raise Invalid(f"Return {number} must name some of the order's lines, each once.")
        lines = [replace(ReturnLine(**vars(line)), id=order.lines[line.id - 1].id) for line in was.lines]
        values = {"status": was.status.value, "wish": was.wish.value, "replacements": list(was.replacements)}
        if not _adds_up(order.returns.add(Return(**vars(was) | values | {"lines": lines}))):
            raise Invalid(f"The units of return {number} do not add up, or do not fit its status.")
    if past:
        _check_claims(order)
    original = order.customer.metadata.get(REPLACES)
    is_linked = isinstance(original, str) and original != order.key
    return [Append(Reordering(tenant=order.tenant, original=original, successor=order.key))] if is_linked else []


def _adds_up(one: Return) -> bool:
    within = all(
        line.damaged <= line.received and max(line.received + line.awaited, line.settled) <= line.quantity
        for line in one.lines
    )
    if one.status == Return.Status.RECEIVED:
        return within and one.to_settle > 0 and not one.awaited
    return within and bool(one.awaited) == one.is_open


def _check_claims(order: Order) -> None:
    awaited, claimed = open_returns.units(order, "awaited"), open_returns.units(order, "claimed")
    for line in order.lines:
        if awaited[line.id] > line.out or claimed[line.id] > max(line.out + line.back_unrefunded, 0):
            raise Invalid(f"Open returns have more of {line} than was sent and is still charged for.")
