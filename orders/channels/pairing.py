"""Finds the refunds of ours that are the same money as one of the store's, so that it is booked once."""

from collections import defaultdict

from orders.channels import carried
from orders.channels.mirror import Mirror, lines_by_store_id
from orders.channels.seen import refund_key
from orders.channels.snapshot import StoreRefund
from orders.messages.stores import Given
from orders.models import Refund
from orders.rules.money.cash import STORE


def same_money(mirror: Mirror, refund: StoreRefund) -> list[Refund]:
    own = _same_on_the_order(mirror, refund)
    return [own] if own else _same_with_successors(mirror, refund)


def _same_on_the_order(mirror: Mirror, refund: StoreRefund) -> Refund | None:
    """By our key, by the gateway's id, or else by the amount: of two readings, that one pays out less."""
    for one in mirror.order.refunds:
        named = refund.reference and (refund.reference, refund.amount) == (one.reference, one.amount)
        if (named or refund_key(one) == refund.key) and one.counts and not mirror.seen.has_refund(one):
            return one
    if refund.state == "failed":
        return None
    for one in unpaired(mirror):
        if one.amount != refund.amount or (one.id in mirror.seen.not_to_send and one.status != "requested"):
            continue
        if one.provider not in ("", STORE):
            if not (refund.reference and one.reference):
                return one
        elif refund.amount > mirror.order.kept or not names_other_goods(mirror, refund):
            return one
    return None


def _same_with_successors(mirror: Mirror, refund: StoreRefund) -> list[Refund]:
    """A successor's refund that was paid out in the store, or one that a provider has told of and divided."""
    if refund.state == "failed" or not mirror.successors:
        return []
    wholes: dict[object, list[Refund]] = defaultdict(list)
    for one in unpaired(mirror, successors_too=True):
        wholes[(one.provider and one.reference) or one.id].append(one)
    for shares in wholes.values():
        last = shares[-1]
        if last.order_id == mirror.order.id or sum(one.amount for one in shares) != refund.amount:
            continue
        if last.provider and refund.reference and last.reference:
            same = refund.reference == last.reference
        elif last.provider:
            same = bool(last.unexplained) or may_be_a_successors(mirror, refund)
        else:
            # Staff confirm what they have paid out, so a refund that the store made after that is another.
            same = may_be_a_successors(mirror, refund) and refund.at <= (last.settled_at or refund.at)
        if same:
            return shares
    return []


def unpaired(mirror: Mirror, *, successors_too: bool = False) -> list[Refund]:
    """Without those that the store has under their own key."""
    keys = {one.key for one in mirror.theirs.refunds}
    rows = [
        *mirror.order.refunds,
        *(one for new in mirror.successors if successors_too for one in carried.refunds_of(new)),
    ]
    ours = [one for one in rows if one.counts and not one.chargeback and one.status != "carried"]
    return [one for one in ours if not mirror.seen.has_refund(one) and refund_key(one) not in keys]


def is_misplaced(mirror: Mirror, refund: StoreRefund, ours: Refund) -> bool:
    """A provider that tells of a refund first has only its amount to choose the order by."""
    guessed = ours.order_id != mirror.order.id and ours.unexplained == refund.amount
    return guessed and not may_be_a_successors(mirror, refund)


def may_be_a_successors(mirror: Mirror, refund: StoreRefund) -> bool:
    still_open = any(carried.is_still_open(mirror.order, part) for part in parts_named(mirror, refund))
    return not (still_open or names_other_goods(mirror, refund))


def names_other_goods(mirror: Mirror, refund: StoreRefund) -> bool:
    """It is for units that we still charge for, so a refund of ours was for something else."""
    lines, sold = lines_by_store_id(mirror.order), mirror.seen.lines
    counted = [one for one in mirror.theirs.refunds if one.id in mirror.seen.refunds or one is refund]
    for id in {part.line for part in refund.parts if part.line and part.line in lines and part.line in sold}:
        gone = sum(part.quantity for one in counted for part in one.parts if part.line == id)
        if lines[id].refundable > sold[id].figures.quantity - gone:
            return True
    return False


def parts_named(mirror: Mirror, refund: StoreRefund) -> list[Given]:
    lines = {id: line.id for id, line in lines_by_store_id(mirror.order).items()}
    known = [part for part in refund.parts if part.line is None or part.line in lines]
    return [Given(lines.get(p.line or ""), p.quantity, p.amount, p.tax, p.returned, p.unshipped) for p in known]
