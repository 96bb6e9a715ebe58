"""Mirrors a store's refunds. One that is on our books already, by whichever way, is only followed."""

from dataclasses import replace

from orders import money
from orders.channels import carried, pairing
from orders.channels.mirror import Mirror
from orders.channels.snapshot import StoreRefund
from orders.messages.stores import Given, StoreFollowedRefund, StoreRefunded
from orders.models import Order, Refund
from orders.rules.money.cash import STORE
from orders.status import OPEN

_TAKEN_FOR_OURS = "The store had refunded the same amount, so ours was not sent. If both were meant, refund again."
_MISPLACED = "The store says that this refund was for goods of the original order, so it is booked there."


def follow_refund(mirror: Mirror, refund: StoreRefund) -> None:
    seen, key = mirror.seen, f"refund:{refund.id}"
    if refund.id in seen.refunds and key not in mirror.unresolved:
        due = refund.id in seen.units_due and not mirror.order.open_handovers
        seen.units_due -= {refund.id} if due else set()
        # A request of ours that waited for the same warehouse may have taken these very units off.
        due = due and pairing.names_other_goods(mirror, refund)
        for at, id in enumerate(seen.refunds[refund.id]):
            _follow(mirror, _ours(mirror, id), refund, _parts(mirror, refund) if due and not at else [])
    elif (same := pairing.same_money(mirror, refund)) and pairing.is_misplaced(mirror, refund, same[0]):
        mirror.send(StoreFollowedRefund(refund=same[0].id, state="misplaced"), _MISPLACED, same[0].order_id)
        _book_refund(mirror, replace(refund, reference=same[0].reference))
    elif same:
        seen.refunds[refund.id] = [one.id for one in same]
        for one in same:
            _follow(mirror, one, refund, _parts(mirror, refund))
    elif refund.state == "failed":
        # The store has taken its parts off the order all the same, so it ends as if it had been read while pending.
        if refund.parts and not refund.key:
            _book_refund(mirror, refund)
            for id in seen.refunds[refund.id]:
                _follow(mirror, _ours(mirror, id), refund, [])
    elif 0 < refund.amount <= seen.refunded_before:
        seen.refunded_before -= refund.amount
        seen.refunds[refund.id] = []
    else:
        _book_refund(mirror, refund)


def _ours(mirror: Mirror, id: int) -> Refund:
    """It may be a successor's."""
    return next((one for one in mirror.order.refunds if one.id == id), None) or Refund.objects.get(id=id)


def _book_refund(mirror: Mirror, refund: StoreRefund) -> None:
    unsent = [one for one in pairing.unpaired(mirror) if one.status == "requested" and one.provider in ("", STORE)]
    paid_before = [one.at is None or one.at <= refund.at for one in mirror.theirs.payments] or [mirror.order.paid > 0]
    paid_back = refund.amount if any(paid_before) else 0
    room, theirs = mirror.order.kept + sum(one.amount for one in unsent), pairing.may_be_a_successors(mirror, refund)
    shares = carried.shares(mirror, paid_back, pairing.parts_named(mirror, refund), own_room=room, may_be_theirs=theirs)
    fact = StoreRefunded(
        amount=paid_back - shares.total(),
        forgiven=refund.amount - paid_back,
        pending=refund.state != "succeeded",
        payment=mirror.seen.payments.get(refund.payment),
        reference=refund.reference,
        unsent=[one.id for one in unsent],
        at=refund.at,
        past=mirror.past,
    )
    before, booked = mirror.order, (bool(shares) and not fact.amount) or _book_own(mirror, refund, fact)
    made = _made_since(before, mirror.order, fact.amount)
    for successor in [one for one in mirror.successors if booked and one.id in shares]:
        payment, tasks = carried.payments_of(successor)[0].id, [one.id for one in carried.unsent(successor)]
        mirror.send(replace(fact, amount=shares[successor.id], payment=payment, unsent=tasks), to=successor.id)
        after = next(one for one in mirror.successors if one.id == successor.id)
        made += _made_since(successor, after, shares[successor.id])
    mirror.seen.refunds[refund.id] = made
    mirror.seen.not_to_send.update(made)
    if not booked:
        shown = money.show(refund.amount, mirror.order.currency)
        there = f"{shown} refunded" if refund.amount else "units taken off the order"
        mirror.conflict(f"refund:{refund.id}", "Refund", ours=f"not booked ({mirror.refusal})", theirs=there)


def _book_own(mirror: Mirror, refund: StoreRefund, fact: StoreRefunded) -> bool:
    """Whether the store's order took its share."""
    if not (parts := _parts(mirror, refund)):
        return not refund.amount or mirror.attempt(fact)
    if mirror.attempt(replace(fact, parts=parts)):
        return True
    # Money has gone even if a warehouse will not give up the units that it was for, and its hold recalls them.
    # A price that was only lowered holds nothing, so it waits with its units, as a conflict.
    if not (fact.amount and mirror.attempt(fact)):
        return False
    mirror.seen.units_due.add(refund.id)
    return True


def _made_since(before: Order, after: Order, amount: int) -> list[int]:
    """The ids of the new refunds that stand for the amount. Any later one pays out what that has left owed."""
    made = []
    for one in after.refunds[len(before.refunds) :]:
        if amount > 0:
            made.append(one.id)
            amount -= one.amount
    return made


def _follow(mirror: Mirror, ours: Refund, theirs: StoreRefund, parts: list[Given]) -> None:
    """An uncertain refund may be one that is being made right now. Only its writer can tell that it is not."""
    if theirs.state == "uncertain" or not ours.counts:
        return
    parts = parts if ours.order_id == mirror.order.id else []
    waits = ours.status == "requested" and ours.provider in ("", STORE)
    moves = theirs.state == "failed" or (waits and (theirs.state == "succeeded" or not ours.provider))
    if moves or (parts and ours.unexplained) or (ours.provider == STORE and theirs.reference and not ours.reference):
        about = {"refund": ours.id, "state": theirs.state, "reference": theirs.reference, "past": mirror.past}
        why = _TAKEN_FOR_OURS * (waits and not theirs.key and ours.id not in mirror.seen.not_to_send)
        if not (parts and mirror.attempt(StoreFollowedRefund(parts=parts, **about), why)):  # type: ignore[arg-type]
            mirror.send(StoreFollowedRefund(**about), why, ours.order_id)  # type: ignore[arg-type]


def _parts(mirror: Mirror, refund: StoreRefund) -> list[Given]:
    return [carried.without_replaced(mirror.order, part) for part in pairing.parts_named(mirror, refund)]


def miss_refunds(mirror: Mirror) -> None:
    """WooCommerce saves a refund before it asks the gateway and deletes it if that declines. Staff can delete one."""
    there = {one.id for one in mirror.theirs.refunds}
    for id in [id for id in mirror.seen.refunds if id not in there]:
        ours = [one for one in (_ours(mirror, each) for each in mirror.seen.refunds[id]) if one.counts]
        key, unfinished = f"missing:{id}", all(one.status == "requested" for one in ours)
        if not mirror.seen.refunds[id] and mirror.order.status in OPEN and mirror.order.units_to_ship:
            # It only took units off. If the store now shows that as an edit, they have come off twice.
            if mirror.is_open(key) and not mirror.is_forced(key):
                mirror.conflict(key, "Refund", ours="units taken off the order", theirs="no such refund")
        elif unfinished and mirror.seen.not_to_send.isdisjoint(one.id for one in ours):
            del mirror.seen.refunds[id]
        elif unfinished or mirror.is_forced(key):
            for one in ours:
                mirror.send(StoreFollowedRefund(refund=one.id, state="failed"), to=one.order_id)
        elif mirror.is_open(key):
            amount = money.show(sum(one.amount for one in ours), mirror.order.currency)
            mirror.conflict(key, "Refund", ours=f"{amount} refunded", theirs="deleted")
