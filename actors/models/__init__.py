from actors.declare.children import Children, parent
from actors.declare.machine import StatusField
from actors.models.actor import Actor, Appended, Child, ReadOnlyQuerySet
from actors.models.counts import CommandCount
from actors.models.cursors import Checkpoint, FeedCursor, Subscription
from actors.models.numbers import ChildNumbers
from actors.models.queues import HostedType, Letter, OutboxJob, PendingEvent, Receipt, Reply, Timer
from actors.models.rollout import DisabledState, ProcessReport
from actors.models.trail import DeadLetter, FeedEvent, Ignored
from actors.storage.rows import ValueField

__all__ = [
    "Actor",
    "Appended",
    "Checkpoint",
    "Child",
    "ChildNumbers",
    "Children",
    "CommandCount",
    "DeadLetter",
    "DisabledState",
    "FeedCursor",
    "FeedEvent",
    "HostedType",
    "Ignored",
    "Letter",
    "OutboxJob",
    "PendingEvent",
    "ProcessReport",
    "ReadOnlyQuerySet",
    "Receipt",
    "Reply",
    "StatusField",
    "Subscription",
    "Timer",
    "ValueField",
    "parent",
]
