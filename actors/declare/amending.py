"""The message with which the engine itself sets fields: to erase them, or to let go of a deleted related row."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from actors.declare.handlers import Handler
from actors.messages import Message


@dataclass(frozen=True)
class Amend(Message, name="actors.amend"):
    """Every type takes it, in any state. It holds a function, so it goes through `execute` and is never queued."""

    internal = True

    change: Callable[[Any], None] = field(repr=False)
    reason: str


AMENDING = Handler(lambda actor, amend: amend.change(actor), Amend, states=None, creates=False, needs=())
