"""Observers. Each is sent after the transaction, in the process that handled the message."""

import logging
from typing import Any

from django.db.models.signals import ModelSignal
from django.dispatch import Signal
from django_fsm.signals import post_transition, pre_transition
from simple_history.signals import post_create_historical_record

from actors.messages import Address

#: For each committed version. The sender is the model, and the arguments are `instance`, `created`, `name`, `source`,
#: `by` and `reason`.
changed = ModelSignal()

# The sender of these is the type's name, and the arguments are `address`, `name`, `message` and `error`.
# `message` is None where it could not be decoded.
refused = Signal()
crashed = Signal()
dead_lettered = Signal()

logger = logging.getLogger("actors")


def is_observed(model: Any) -> bool:
    """Whether its changes need announcing. Every transaction asks, so the usual case of no receivers comes first."""
    for signal in changed, pre_transition, post_transition:
        if signal.receivers and signal.has_listeners(model):
            return True
    recorded = post_create_historical_record
    return bool(recorded.receivers and recorded.has_listeners(model.history.model))


def notify(signal: Signal, address: Address, name: str, message: object, error: BaseException) -> None:
    if signal is crashed:
        logger.warning("%s crashed on %s", address, name, exc_info=error)
    elif signal is dead_lettered:
        logger.error("%s gave up on %s after %s", address, name, type(error).__name__)
    signal.send_robust(address.actor, address=address, name=name, message=message, error=error)
