import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.db import models

from actors import Askable, Attempt, Effects, Event, Job, Message, Projection, Published, SetTimer, folds, now, receives
from actors.models import Actor
from benchmarks.sizes import JOBS


@dataclass(frozen=True)
class Add(Askable[int]):
    amount: int


@dataclass(frozen=True)
class Enqueue(Message):
    #: With it, the job notes how long after this monotonic time it ran.
    since: float | None = None


@dataclass(frozen=True)
class Remind(Message):
    at: datetime


@dataclass(frozen=True)
class Due(Message):
    at: datetime


@dataclass(frozen=True)
class Publish(Message):
    count: int


@dataclass(frozen=True)
class Counted(Event, name="bench.counted"):
    amount: int


class Delay(models.Model):
    tenant = models.TextField()
    seconds = models.FloatField()


@dataclass(frozen=True)
class Nothing(Job, name="bench.nothing"):
    """The last of a tenant's notes the time, which the benchmark reads from another process."""

    runs = Counter[str]()

    def run(self, attempt: Attempt) -> None:
        self.runs[attempt.tenant] += 1
        if self.runs[attempt.tenant] == JOBS:
            Delay.objects.create(seconds=time.monotonic(), tenant=attempt.tenant)


@dataclass(frozen=True)
class Stopwatch(Job, name="bench.stopwatch"):
    since: float

    def run(self, attempt: Attempt) -> None:
        Delay.objects.create(seconds=time.monotonic() - self.since, tenant=attempt.tenant)


class Tally(Actor[Add | Enqueue | Remind | Publish]):
    total = models.BigIntegerField(default=0)
    late = models.FloatField(null=True)

    @receives
    def add(self, msg: Add) -> Effects:
        self.total += msg.amount
        return [msg.reply(self.total)]

    @receives
    def enqueue(self, msg: Enqueue) -> Effects:
        return [Nothing() if msg.since is None else Stopwatch(msg.since)]

    @receives
    def remind(self, msg: Remind) -> Effects:
        return [SetTimer("due", Due(msg.at), at=msg.at)]

    @receives
    def due(self, msg: Due) -> None:
        self.late = (now() - msg.at).total_seconds()

    @receives
    def publish(self, msg: Publish) -> Effects:
        return [Counted(1) for _ in range(msg.count)]


class Sum(models.Model):
    tenant = models.TextField()
    key = models.TextField()
    total = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "key"], name="workload_sum_key")]


class Sums(Projection):
    tables = [Sum]

    def __init__(self, tenant: str) -> None:
        super().__init__(tenant)
        self.totals = Counter[str]()

    @folds
    def counted(self, event: Counted, published: Published) -> None:
        self.totals[published.key] += event.amount

    def save(self) -> None:
        self.totals.update(
            dict(Sum.objects.filter(tenant=self.tenant, key__in=self.totals).values_list("key", "total"))
        )
        rows = [Sum(tenant=self.tenant, key=key, total=total) for key, total in self.totals.items()]
        Sum.objects.bulk_create(rows, update_conflicts=True, update_fields=["total"], unique_fields=["tenant", "key"])
