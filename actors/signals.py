"""Observers. Each is sent after the transaction, with `address`, `name`, `message` and `error`.

The sender is the actor's type name. `message` is None where it could not be decoded.
"""

import logging

from django.dispatch import Signal

from actors.messages import Address

refused = Signal()
crashed = Signal()
dead_lettered = Signal()

logger = logging.getLogger("actors")


def notify(signal: Signal, address: Address, name: str, message: object, error: BaseException) -> None:
    if signal is crashed:
        logger.warning("%s crashed on %s", address, name, exc_info=error)
    elif signal is dead_lettered:
        logger.error("%s gave up on %s after %s", address, name, type(error).__name__)
    signal.send_robust(address.actor, address=address, name=name, message=message, error=error)
