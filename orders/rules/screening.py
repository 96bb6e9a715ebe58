"""Holds an order by the shop's rules, as it comes in and whenever it is edited."""

import hashlib
from typing import NamedTuple

from actors import Effects, in_handler
from orders import details, events, messages
from orders.messages.stores import TakeFromStore
from orders.models.hold_rules import HoldRule, country_code, hold_rules_of
from orders.models.parts import Hold
from orders.models.record import OrderRecord as Order
from orders.models.spelling import may_have_hold_rules
from orders.rules import holds
from orders.status import OPEN
from orders.text import loosely

OWNER = "hold rule"


class Grounds(NamedTuple):
    """Why an order is held. Staff who release the hold accept these, so only other or larger ones hold it again."""

    #: What must stay the same, such as the country.
    facts: tuple[str, ...] = ()
    #: What must not grow, such as the total.
    sizes: tuple[int, ...] = ()


def screen(order: Order, msg: object, effects: Effects) -> Effects:
    is_due = isinstance(msg, messages.Create) or events.Edited in map(type, effects)
    # A handler that a test calls by itself has no database.
    if not (is_due and in_handler() and may_have_hold_rules(order.tenant)):
        return []
    if isinstance(msg, TakeFromStore) and msg.finished:
        return []
    found: dict[str, Grounds] = {}
    for rule in hold_rules_of(order.tenant):
        if grounds := grounds_under(rule, order):
            found.setdefault(rule.reason, grounds)
    return [effect for reason, grounds in found.items() for effect in hold_once(order, reason, grounds)]


def grounds_under(rule: HoldRule, order: Order) -> Grounds | None:
    """None if the order does not meet the rule."""
    facts: list[str] = []
    sizes: list[int] = []
    if rule.currency not in ("", order.currency) or (rule.methods and order.payment_method not in rule.methods):
        return None
    if rule.total_above is not None:
        if order.total <= rule.total_above:
            return None
        sizes.append(order.total)
    if rule.included_countries or rule.excepted_countries:
        country = country_code(order.country)
        # A country whose name we cannot read may well be one of those listed.
        included = not rule.included_countries or country in (*rule.included_countries, details.UNKNOWN_COUNTRY)
        if not included or country in rule.excepted_countries:
            return None
        facts.append(country)
    if rule.loose_skus:
        lines = [line for line in Order.lines.peek(order) if loosely(line.sku) in rule.loose_skus]
        if not any(line.quantity > line.shipped + line.cancelled for line in lines):
            return None
        sizes += [sum(line.quantity for line in lines), len(lines)]
    if rule.values_by_key:
        metadata = Order.customers.peek(order)[0].metadata
        given = {(loosely(key), loosely(str(value))) for key, value in metadata.items()}
        met = sorted((key, value) for key, value in given if value in rule.values_by_key.get(key, ()))
        if {key for key, _ in met} != rule.values_by_key.keys():
            return None
        facts += map("=".join, met)
    return Grounds(tuple(facts), tuple(sizes))


def hold_once(order: Order, reason: str, grounds: Grounds, owner: str = OWNER) -> Effects:
    """The hold's `reference` keeps its grounds, so that they outlast an erasure of its reason, and an export."""
    if order.status not in OPEN or (Order.shipments.peek(order) and not order.units_to_ship):
        return []
    name, facts = _digest(reason), _digest(*grounds.facts)
    reference = " ".join([name, facts, *map(str, grounds.sizes)])
    earlier = [hold for hold in order.holds if hold.kind == Hold.Kind.RULE and hold.reference.startswith(name)]
    if any(hold.released_at and _covers(hold.reference, facts, grounds.sizes) for hold in earlier):
        return []
    if still_open := next((hold for hold in earlier if not hold.released_at), None):
        # Whoever releases it will be looking at the order as it is now.
        still_open.reference = reference
        return []
    effects = holds.place(order, Hold.Kind.RULE, reason, owner)
    order.holds[-1].reference = reference
    return effects


def _covers(reference: str, facts: str, sizes: tuple[int, ...]) -> bool:
    accepted = reference.split()[1:]
    if accepted[:1] != [facts] or len(accepted[1:]) != len(sizes):
        return False
    return all(most.isdecimal() and size <= int(most) for size, most in zip(sizes, accepted[1:], strict=True))


def _digest(*texts: str) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]
