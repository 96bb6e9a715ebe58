"""The signals that follow a change. They wait for the commit, so none tells of a move that was undone or made twice."""

from collections.abc import Callable
from functools import partial

from django.dispatch import Signal
from django_fsm.signals import post_transition, pre_transition
from simple_history.signals import post_create_historical_record

from actors import signals
from actors.declare.machine import MOVES
from actors.tracing import request_id
from actors.write.slots import Instance, Slot, State
from actors.write.unsaved import Notice, Unsaved


def announce_moves(unsaved: Unsaved, slot: Slot, actor: Instance, before: State) -> None:
    """For each `@transition` that ran on the handler's copy."""
    for move in vars(actor).pop(MOVES, ()):
        _queue(unsaved, partial(_send_move, slot, before if before.row else slot.state, slot.state, *move))


def announce_version(unsaved: Unsaved, slot: Slot, name: str, source: str, by: str, reason: str) -> None:
    _queue(unsaved, partial(_send_version, slot, slot.state, name=name, source=source, by=by, reason=reason))


def _queue(unsaved: Unsaved, send: Callable[[], None]) -> None:
    unsaved.notices.append(Notice(send, request_id.get(), only_if_committed=True))


def _send_move(slot: Slot, before: State, after: State, arguments: dict[str, object], entered: str) -> None:
    def send(signal: Signal, state: State, status: object, **changes: object) -> None:
        instance = slot.instance(state)
        vars(instance)["status"] = status
        signal.send_robust(slot.type.model, instance=instance, **arguments | changes)

    send(pre_transition, before, arguments["source"])
    send(post_transition, after, entered, target=arguments["target"] and entered)


def _send_version(slot: Slot, state: State, **details: str) -> None:
    model, instance = slot.type.model, slot.instance(state)
    signals.changed.send_robust(model, instance=instance, created=instance.version == 0, **details)
    if post_create_historical_record.has_listeners(model.history.model):
        # An earlier receiver may have deleted the actor, and its history with it.
        for record in model.history.filter(id=slot.id, version=instance.version):
            columns = {
                name: getattr(record, name) for name in ("history_date", "history_user", "history_change_reason")
            }
            post_create_historical_record.send_robust(
                type(record), instance=instance, history_instance=record, using=None, **columns
            )
