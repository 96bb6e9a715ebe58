"""Keeps and runs what a user's app has added to the order's commands. `orders/extending.py` is how it adds them."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from actors import Effect, Effects, Event, Message, Refused, Tell, Then
from orders.events import RecallConfirmed, WarehouseShipped
from orders.facts import Fact, Verdict
from orders.messages import ConfirmRecall, MoveReservation, SendToWarehouse, Ship
from orders.models.record import OrderRecord as Order
from orders.rules import screening
from orders.rules.importing.past import Import

T = TypeVar("T")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PlaceHold(Effect):
    """Hold an open order, in the same version. Once released, it comes back only with another reason or `about`."""

    reason: str
    about: str = ""


@dataclass
class Added:
    """Each under the class of message that it was declared for."""

    guards: dict[type, list[tuple[Callable[[Any], bool], type[Refused]]]] = field(default_factory=dict)
    checks: dict[type, list[Callable[[Any, Any], None]]] = field(default_factory=dict)
    reactions: dict[type, list[Callable[[Any, Any], Effects]]] = field(default_factory=dict)


added = Added()


def can_be_refused(message: type[Message]) -> bool:
    """Reports, timers and the order's own steps cannot. An import is internal only in that it has no endpoint."""
    return not message.internal or message is Import


def _declared_for(message: type, table: dict[type, list[T]]) -> Iterator[T]:
    return (each for kind in message.__mro__ for each in table.get(kind, ()))


def blocker(order: Order, message: type[Message]) -> Refused | None:
    """Why an app's guard would refuse the command, whatever its values."""
    guards = list(_declared_for(message, added.guards)) if not _is_a_fact(order, message) else []
    if message is SendToWarehouse:
        # It is the last moment at which a parcel can be stopped.
        guards += added.guards.get(Ship, [])
    return next((refusal() for allows, refusal in guards if not allows(order)), None)


def _is_a_fact(order: Order, message: type[Message]) -> bool:
    """A warehouse's answer tells what has happened, and no guard could undo that."""
    return message in (Ship, ConfirmRecall) and bool(order.open_handovers)


def actions(order: Order) -> list[str]:
    """The commands that the state and all guards allow now. Moving is left out, as that depends on the shop."""
    names = [name for name in order.actor_type.actions(order) if name != MoveReservation.stored_name]
    return [name for name in names if not blocker(order, order.actor_type.commands[name])] if added.guards else names


def vet(order: Order, msg: Message) -> None:
    if (added.guards or added.checks) and can_be_refused(type(msg)) and not _is_a_fact(order, type(msg)):
        if refusal := blocker(order, type(msg)):
            raise refusal
        for check in _declared_for(type(msg), added.checks):
            check(order, msg)


def react(order: Order, msg: Message, effects: Effects) -> Effects:
    if not added.reactions:
        return []
    published = [effect for effect in effects if isinstance(effect, Event)]
    # A command that publishes nothing is a repeat that has changed nothing. A fact, such as a scan, says so itself.
    if not (published or (isinstance(msg, Fact) and msg.reply(Verdict("applied")) in effects)):
        return []
    answers = any(isinstance(event, WarehouseShipped | RecallConfirmed) for event in published)
    refusable, more = can_be_refused(type(msg)) and not answers, list[Effect]()
    for cause in msg, *published:
        for reaction in _declared_for(type(cause), added.reactions):
            try:
                declared = reaction(order, cause)
            except Refused as refusal:
                if refusable:
                    raise
                logger.warning("%s cannot refuse %s with %s.", reaction.__qualname__, msg.stored_name, refusal.code)
                continue
            for effect in declared:
                if isinstance(effect, PlaceHold):
                    more += screening.hold_once(order, effect.reason, screening.Grounds((effect.about,)))
                elif isinstance(effect, Then) and not refusable:
                    # In this transaction, its refusal would undo the fact.
                    more.append(Tell(effect.to or order.self_ref, effect.message))
                else:
                    more.append(effect)
    return more
