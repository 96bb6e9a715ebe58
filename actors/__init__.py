"""Durable, typed, keyed actors on Django models. The base models are in `actors.models`."""

from django_fsm import transition

from actors.asks import submit
from actors.context import now, once_per_batch, sender
from actors.effects import (
    Append,
    Attempt,
    CancelTimer,
    Ignore,
    Job,
    Pipe,
    Record,
    Request,
    RetryAfter,
    SetTimer,
    Tell,
    Then,
)
from actors.errors import (
    AlreadyStarted,
    Busy,
    ConcurrentUpdate,
    Crashed,
    DirectWrite,
    Failure,
    IdempotencyKeyReused,
    IllegalTransition,
    Invalid,
    MailboxFull,
    NotFound,
    NotStarted,
    ReentrancyError,
    Refused,
    RequestInProgress,
    StaleVersion,
    StateNotEnabled,
)
from actors.handlers import creates, needs, receives
from actors.machine import Group, When, guard, on_enter, on_exit
from actors.merging import amerge, checkpoint, merge
from actors.messages import Answer, Askable, Effect, Effects, Event, Message, ReplyTo, added
from actors.moves import Move
from actors.outbox import release_connection
from actors.projections import Projection, folds
from actors.refs import Ref
from actors.storage.feed_sql import Published
from actors.write.command import Command, Outcome
from actors.write.path import execute
from actors.write.receipts import once

__all__ = [
    "AlreadyStarted",
    "Answer",
    "Append",
    "Askable",
    "Attempt",
    "Busy",
    "CancelTimer",
    "Command",
    "ConcurrentUpdate",
    "Crashed",
    "DirectWrite",
    "Effect",
    "Effects",
    "Event",
    "Failure",
    "Group",
    "IdempotencyKeyReused",
    "Ignore",
    "IllegalTransition",
    "Invalid",
    "Job",
    "MailboxFull",
    "Message",
    "Move",
    "NotFound",
    "NotStarted",
    "Outcome",
    "Pipe",
    "Projection",
    "Published",
    "Record",
    "ReentrancyError",
    "Ref",
    "Refused",
    "ReplyTo",
    "Request",
    "RequestInProgress",
    "RetryAfter",
    "SetTimer",
    "StaleVersion",
    "StateNotEnabled",
    "Tell",
    "Then",
    "When",
    "added",
    "amerge",
    "checkpoint",
    "creates",
    "execute",
    "folds",
    "guard",
    "merge",
    "needs",
    "now",
    "on_enter",
    "on_exit",
    "once",
    "once_per_batch",
    "receives",
    "release_connection",
    "sender",
    "submit",
    "transition",
]
