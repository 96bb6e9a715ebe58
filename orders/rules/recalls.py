"""Asking a warehouse for units back, and what follows from its answer.

No handler needs to know of warehouses. Each runs as ever, and `weigh` then looks at what it would do to their units.
A command that may wait becomes a request, and any other is refused. After the last answer, `follow` sends the command
again in the name of whoever asked.
"""

from functools import partial
from typing import Any, NamedTuple

import msgspec

from actors import Effects, Instead, Invalid, OnBehalf, Refused, now, sender, sender_id, validation
from orders import events, messages
from orders.details import Address
from orders.models.handover import Handover
from orders.models.location import locations_of
from orders.models.parts import Hold
from orders.models.record import OrderRecord as Order
from orders.refusals import NoRecall, RecallPending, WithWarehouse, in_plain_words
from orders.rules import handovers, holds
from orders.status import AWAITING_PAYMENT, CANCELLED, NEW, OPEN, PAID

SENT, RECALLED, SHIPPED, GIVEN_UP = Handover.Status.values
#: The `command` of a recall after which nothing more is to be done.
PLAIN = messages.Recall.stored_name
CANCELLING = messages.Cancel.stored_name, messages.CancelRemainder.stored_name
#: The commands that may wait for an answer, as people would call them.
WAITING: dict[type[messages.OrderMessage], str] = {
    messages.Cancel: "the cancellation",
    messages.CancelRemainder: "the cancellation of the remainder",
    messages.EditAddress: "the change of address",
    messages.EditLines: "the change of lines",
    messages.Refund: "the refund",
    messages.Credit: "the credit",
    messages.ExplainRefund: "taking the refunded goods off the order",
    messages.MoveReservation: "the move to another location",
}
_BY_NAME = {message.stored_name: message for message in WAITING}


def in_words(command: str) -> str:
    return WAITING[_BY_NAME[command]] if command in _BY_NAME else ""


def may_lower_price(order: Order) -> bool:
    """Whether a request waits that can take something off the price, so that what is paid now would go back."""
    if not (waiting := order.waiting_request):
        return False
    if waiting.command == messages.EditLines.stored_name:
        return bool((waiting.asked_for or {}).get("lines"))
    return waiting.command not in (PLAIN, messages.EditAddress.stored_name, messages.MoveReservation.stored_name)


class Seen(NamedTuple):
    """What the warehouses are working from, and the money that goes with it."""

    #: By line id.
    to_ship: dict[int, int]
    label: tuple[str, Address | None]
    price: int
    kept: int

    @classmethod
    def of(cls, order: Order) -> "Seen":
        to_ship = {line.id: line.to_ship for line in order.lines if line.to_ship}
        return cls(to_ship, (order.customer.name, order.customer.shipping_address), order.price, order.kept)


def weigh(order: Order, before: Seen, msg: messages.OrderMessage) -> Instead | None:
    """Follows the handler of an order that had units with a warehouse."""
    after = Seen.of(order)
    if type(msg) in WAITING:
        if concerned := _concerned(order, before, after, msg):
            reason = getattr(msg, "reason", None) or ""
            return Instead(messages.AskWarehouse(concerned, msg.stored_name, msgspec.to_builtins(msg), reason))
        if after.kept < before.kept and order.waiting_request:
            raise RecallPending("No money goes back until the warehouse has answered.")
    elif order.open_handovers and _takes_units(order, before, after, msg):
        raise WithWarehouse
    return None


def _concerned(order: Order, before: Seen, after: Seen, msg: object) -> list[int]:
    """The handovers whose warehouses must agree."""
    if isinstance(msg, messages.MoveReservation):
        return [one.id for one in order.open_handovers if handovers.misplaced(order, one)]
    given_away = (before.price and not after.price) or (order.status == PAID and before.kept and not after.kept)
    grown = after.to_ship.keys() - before.to_ship.keys()
    everyone = order.status == CANCELLED or given_away or grown or before.label != after.label
    changed = {id for id, units in before.to_ship.items() if after.to_ship.get(id) != units}
    return [one.id for one in order.open_handovers if everyone or not changed.isdisjoint(one.units)]


def _takes_units(order: Order, before: Seen, after: Seen, msg: object) -> bool:
    # Erasure cannot wait, and its hold asks for the units back.
    redirected = before.label != after.label and not isinstance(msg, messages.Erase)
    not_to_ship = order.status not in OPEN or order.status in (NEW, AWAITING_PAYMENT)
    return redirected or not_to_ship or handovers.overdrawn(order)


def ask(order: Order, ids: list[int], command: str, request: dict[str, Any] | None, reason: str) -> Effects:
    """One request waits at a time. A cancellation takes the place of any other kind."""
    if waiting := order.waiting_request:
        if command not in CANCELLING:
            raise RecallPending(f"The warehouse has yet to answer about {in_words(waiting.command)}.")
        if waiting.command in CANCELLING:
            return []
    effects: Effects = []
    for handover in order.handovers:
        if handover.id in ids or (handover.command and handover.status == RECALLED):
            handover.command, handover.asked_for, handover.reason = command, request, reason
            handover.asked_by, handover.asker_id, handover.overtaken = sender(), sender_id(), False
            effects += _recall(handover)
        else:
            _forget(handover)
    return effects


def _recall(handover: Handover) -> Effects:
    if handover.status == RECALLED:
        return []
    handover.status, handover.recalled_at = RECALLED, now()
    return [events.RecallRequested(handover.id, handover.location_name)]


def _forget(handover: Handover) -> None:
    handover.command, handover.asked_for = "", None


def withdraw(order: Order) -> None:
    """`follow` then tells each warehouse to go ahead, unless the order is held."""
    for handover in order.handovers:
        _forget(handover)


def give_up(order: Order, location: str | None) -> Effects:
    """Without a location, staff speak for every warehouse that has been asked."""
    at = locations_of(order.tenant).named(location, closed_too=True).number if location else None
    asked = [one for one in order.open_handovers if one.status == RECALLED and at in (None, one.location)]
    if not asked:
        raise NoRecall("That warehouse has not been asked for anything back.")
    for handover in asked:
        handover.status = GIVEN_UP
    return [events.RecallConfirmed(handover.id, handover.location_name) for handover in asked]


def follow(order: Order) -> Effects:
    """Acts on a request that all have answered, and keeps the units recalled for as long as they must not ship."""
    effects: Effects = []
    asked = [handover for handover in order.handovers if handover.command]
    for handover in asked:
        # A parcel answers only for the units in it. The rest must not follow as if nobody had asked.
        if handover.status == SENT:
            effects += _recall(handover)
    if asked and all(handover.status != RECALLED for handover in asked):
        effects += _carry_out(order, asked[0], overtaken=any(handover.overtaken for handover in asked))
        withdraw(order)
    for handover in order.open_handovers:
        if order.open_holds or handovers.misplaced(order, handover):
            effects += _recall(handover)
        elif handover.status == RECALLED and not handover.command:
            handover.status = SENT
            effects.append(events.RecallWithdrawn(handover.id, handover.location_name))
    return effects


def _carry_out(order: Order, asked: Handover, *, overtaken: bool) -> Effects:
    if asked.command == PLAIN or (overtaken and not handovers.not_handed(order)):
        return []
    if _is_crossed_by_the_store(order, asked.command):
        return hand_to_staff(order, asked.command, "The store has shipped or changed the order meanwhile.")
    message: messages.OrderMessage
    if asked.command in CANCELLING:
        reason, payment = asked.reason or "Erased.", (asked.asked_for or {}).get("payment")
        message = messages.CancelRemainder(reason, payment=payment) if order.shipments else messages.Cancel(reason)
    elif overtaken:
        return hand_to_staff(order, asked.command, "A parcel left first.")
    elif asked.asked_for is None:
        return hand_to_staff(order, asked.command, "What was asked for has been erased.")
    else:
        try:
            message = validation.validated(_BY_NAME[asked.command], asked.asked_for)
        except Invalid as fault:
            return hand_to_staff(order, asked.command, str(fault))
    return [OnBehalf(message, by=asked.asked_by, user_id=asked.asker_id, if_refused=partial(_failed, asked.command))]


def _is_crossed_by_the_store(order: Order, command: str) -> bool:
    """What the store did has waited for the same answer. A cancellation settles any of that, except a parcel."""
    conflicts = holds.open_of(order, Hold.Kind.CONFLICT)
    return any(command not in CANCELLING or hold.reference == holds.SHIPPED_THERE for hold in conflicts)


def _failed(command: str, refusal: Refused) -> messages.RequestFailed:
    return messages.RequestFailed(command, in_plain_words(refusal))


def hand_to_staff(order: Order, command: str, why: str) -> Effects:
    """The units that have come back must not ship as if nobody had asked for anything."""
    reason = f"The warehouse has answered, but {in_words(command)} was not carried out. {why}"
    return holds.place(order, Hold.Kind.MANUAL, reason)
