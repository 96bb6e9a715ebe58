"""The message behind `states move`, which every type with a machine takes."""

from dataclasses import dataclass
from typing import Any

from actors.declare.handlers import Handler
from actors.declare.machine import hooks
from actors.errors import Refused
from actors.messages import Effects, Message


class MovedOn(Refused):
    """The actor has left that state by itself."""


@dataclass(frozen=True)
class Move(Message, name="states.move"):
    """Go to another state, past the machine. A type that has more to do or to refuse handles this itself."""

    internal = True

    source: str
    target: str
    reason: str

    def apply(self, actor: Any) -> Effects:
        """Set the state, and give the effects of leaving the old one and entering the new. Call it first."""
        if actor.status != self.source:
            raise MovedOn
        actor.force_status(self.target)
        return [effect for hook in hooks(actor.__class__, self.source, self.target) for effect in hook(actor) or ()]


PLAIN_MOVE = Handler(lambda actor, move: move.apply(actor), Move, states=None, creates=False, needs=())
