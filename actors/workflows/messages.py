"""What every workflow takes and publishes, besides its own messages."""

from dataclasses import dataclass
from typing import Any

from actors.messages import Answer, Event, Message


@dataclass(frozen=True)
class Cancel(Message, name="cancel_workflow"):
    """Stop and undo. A call or a job that is under way ends first, so that it is known whether to undo it."""

    reason: str


@dataclass(frozen=True)
class Retry(Message, name="retry_undo"):
    """Try again the undo that is stuck, or `skip` it because someone has put things right by other means."""

    skip: bool = False


@dataclass(frozen=True)
class WorkflowDone(Event, name="workflow.done"):
    pass


@dataclass(frozen=True)
class WorkflowFailed(Event, name="workflow.failed"):
    step: str
    reason: str


@dataclass(frozen=True)
class WorkflowUndone(Event, name="workflow.undone"):
    pass


@dataclass(frozen=True)
class WorkflowStuck(Event, name="workflow.stuck"):
    step: str
    reason: str


@dataclass(frozen=True)
class Proceed(Message, name="workflow.proceed"):
    """Begin the next step, or the next undo."""

    internal = True


@dataclass(frozen=True)
class CheckEarly(Message, name="workflow.look"):
    """End the wait if its message is in `early`. It comes after that message's reaction, which may cancel first."""

    internal = True


@dataclass(frozen=True)
class Ended(Answer[Any], name="workflow.step_ended"):
    """The outcome of a step, or of its undo."""

    step: str


@dataclass(frozen=True)
class Carried(Message):
    """Another message as data. An event sent as itself would be published again, as the workflow's own."""

    internal = True

    name: str
    body: Any


@dataclass(frozen=True)
class Heard(Carried, name="workflow.heard"):
    """Something that a running workflow waits for or reacts to."""


@dataclass(frozen=True)
class Triggered(Carried, name="workflow.triggered"):
    """An event that starts a workflow."""
