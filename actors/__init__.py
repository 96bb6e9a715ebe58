"""Durable, typed, keyed actors on Django models. The base models are in `actors.models`."""

from django_fsm import transition

from actors.bodies import Converted, Missing, Removed, Renamed
from actors.client.asks import submit
from actors.client.merging import amerge, checkpoint, merge
from actors.client.refs import LONGEST_KEY, Ref
from actors.context import batch_messages, in_handler, now, once_per_batch, sender, sender_id
from actors.declare.children import ChildList
from actors.declare.effects import (
    Append,
    Attempt,
    CancelTimer,
    Ignore,
    Instead,
    Job,
    OnBehalf,
    Pipe,
    Record,
    Request,
    RetryAfter,
    SetTimer,
    Tell,
    Then,
)
from actors.declare.handlers import creates, needs, receives, will_ask
from actors.declare.machine import Group, When, guard, illegal, on_enter, on_exit
from actors.declare.moves import Move
from actors.declare.projections import Projection, folds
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
    NotPermitted,
    NotStarted,
    ReentrancyError,
    Refused,
    RequestInProgress,
    StaleVersion,
    StateNotEnabled,
)
from actors.feed import sequence_feed
from actors.messages import Answer, Askable, Effect, Effects, Event, Message, ReplyTo, added
from actors.storage.actor_sql import CHILD_IDS
from actors.storage.feed_sql import Published
from actors.storage.pipeline import Statement, in_transaction
from actors.storage.prepared import AnyOf, Prepared, insert
from actors.storage.sql import query
from actors.workers.claims import claimed_jobs, once_per_claim, until_claim_ends
from actors.workers.lanes import add_duty
from actors.workers.outbox import enqueue, release_connection
from actors.workers.pruning import add_pruner
from actors.workers.shares import fair_share
from actors.write.command import Command, Outcome, fingerprint
from actors.write.path import execute
from actors.write.receipts import once

__all__ = [
    "CHILD_IDS",
    "LONGEST_KEY",
    "AlreadyStarted",
    "Answer",
    "AnyOf",
    "Append",
    "Askable",
    "Attempt",
    "Busy",
    "CancelTimer",
    "ChildList",
    "Command",
    "ConcurrentUpdate",
    "Converted",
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
    "Instead",
    "Invalid",
    "Job",
    "MailboxFull",
    "Message",
    "Missing",
    "Move",
    "NotFound",
    "NotPermitted",
    "NotStarted",
    "OnBehalf",
    "Outcome",
    "Pipe",
    "Prepared",
    "Projection",
    "Published",
    "Record",
    "ReentrancyError",
    "Ref",
    "Refused",
    "Removed",
    "Renamed",
    "ReplyTo",
    "Request",
    "RequestInProgress",
    "RetryAfter",
    "SetTimer",
    "StaleVersion",
    "StateNotEnabled",
    "Statement",
    "Tell",
    "Then",
    "When",
    "add_duty",
    "add_pruner",
    "added",
    "amerge",
    "batch_messages",
    "checkpoint",
    "claimed_jobs",
    "creates",
    "enqueue",
    "execute",
    "fair_share",
    "fingerprint",
    "folds",
    "guard",
    "illegal",
    "in_handler",
    "in_transaction",
    "insert",
    "merge",
    "needs",
    "now",
    "on_enter",
    "on_exit",
    "once",
    "once_per_batch",
    "once_per_claim",
    "query",
    "receives",
    "release_connection",
    "sender",
    "sender_id",
    "sequence_feed",
    "submit",
    "transition",
    "until_claim_ends",
    "will_ask",
]
