"""Actors and read models for the tests of projections, workflows and merge."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import models

from actors import Askable, Event, Invalid, Job, Message, Then, creates, receives
from actors.models import Actor
from actors.workflows import Call, Cancel, Run, Sleep, Wait, Workflow, reacts_to, starts_on, step


@dataclass(frozen=True)
class Sell(Message):
    amounts: tuple[int, ...]


@dataclass(frozen=True)
class Sold(Event, name="till.sold"):
    amount: int


@dataclass(frozen=True)
class Shut(Event, name="till.shut"):
    pass


class Till(Actor):
    @receives
    def sell(self, msg: Sell):
        return [Sold(amount) for amount in msg.amounts] or [Shut()]


class Sale(models.Model):
    """One row for each time that an event was folded, so that a repeat or a gap shows."""

    tenant = models.TextField()
    till = models.TextField()
    amount = models.IntegerField()
    position = models.IntegerField()
    version = models.IntegerField()


class Sighting(models.Model):
    tenant = models.TextField()
    name = models.TextField()
    sale = models.ForeignKey(Sale, models.DO_NOTHING, null=True)


@dataclass(frozen=True)
class Write(Askable[int]):
    entry: str | int


@dataclass(frozen=True)
class Sabotage(Message):
    refuse: tuple[str | int, ...] = ()
    crash: tuple[str | int, ...] = ()


class Diary(Actor):
    entries = models.JSONField(default=list)
    refuses = models.JSONField(default=list)
    crashes = models.JSONField(default=list)

    max_attempts = 1

    @receives
    def write(self, msg: Write):
        if msg.entry in self.refuses:
            raise Invalid(f"no {msg.entry}")
        if msg.entry in self.crashes:
            raise RuntimeError(f"broke on {msg.entry}")
        self.entries.append(msg.entry)
        return [msg.reply(len(self.entries))]

    @receives
    def sabotage(self, msg: Sabotage):
        self.refuses, self.crashes = list(msg.refuse), list(msg.crash)


@dataclass(frozen=True)
class Stamp:
    serial: int


@dataclass(frozen=True)
class Phone(Job):
    about: str

    max_attempts = 1
    #: What is called about in vain, and every call that was made, with its key.
    engaged = ()
    calls = None

    def run(self, attempt):
        Phone.calls.append((self.about, attempt.idempotency_key))
        if self.about in self.engaged:
            raise ConnectionError("engaged")
        return Stamp(7)


@dataclass(frozen=True)
class SetOff(Message):
    #: The method that is to raise.
    fault: str = ""
    by_car: bool = True


@dataclass(frozen=True)
class Approve(Message):
    by: str


@dataclass(frozen=True)
class Reject(Message):
    pass


class Trip(Workflow):
    fault = models.TextField(default="")
    by_car = models.BooleanField(default=True)
    notes = models.JSONField(default=list)

    max_undo_attempts = 2
    time_limit = timedelta(days=30)

    def note(self, method, *notes):
        self.notes += notes
        if self.fault == method:
            raise RuntimeError(f"bug in {method}")

    def write(self, entry):
        return Call(Diary.ref(self.key), Write(entry))

    @creates
    def set_off(self, msg: SetOff):
        self.fault, self.by_car = msg.fault, msg.by_car

    @step
    def hotel(self) -> Call[int]:
        return self.write("hotel")

    @hotel.undo
    def no_hotel(self):
        return self.write("no hotel")

    @step
    def car(self) -> Call[int] | None:
        self.note("car")
        return self.write("car") if self.by_car else None

    @car.done
    def got_car(self, entries: int):
        self.note("got_car", entries)

    @car.undo
    def no_car(self):
        self.note("no_car")
        return self.write("no car")

    @step
    def table(self) -> Run[Stamp]:
        return Run(Phone("table"))

    @table.done
    def got_table(self, stamp: Stamp):
        self.note("got_table", stamp.serial)

    @table.undo
    def no_table(self):
        return Run(Phone("no table"))

    @step
    def night(self) -> Sleep:
        return Sleep(timedelta(hours=8))

    @step
    def approval(self) -> Wait[Approve | Reject]:
        return Wait(timedelta(days=1))

    @approval.done
    def decided(self, decision: Approve | Reject):
        if isinstance(decision, Reject):
            raise Invalid("rejected")
        self.note("decided", decision.by)


@dataclass(frozen=True)
class Alarm(Message):
    pass


@dataclass(frozen=True)
class Alarmed(Event, name="safe.alarmed"):
    pass


@dataclass(frozen=True)
class Fill(Message):
    amount: int


@dataclass(frozen=True)
class Filled(Event, name="safe.filled"):
    amount: int


class Safe(Actor):
    @receives
    def fill(self, msg: Fill):
        return [Filled(msg.amount)]

    @receives
    def alarm(self, msg: Alarm):
        return [Alarmed()]


class Collection(Workflow):
    """Starts when a safe is filled, and waits for the till of the same key to shut."""

    amount = models.IntegerField(default=0)

    @classmethod
    def key_for(cls, event, published):
        return None if published.key == "private" else published.key

    @starts_on
    def filled(self, event: Filled):
        self.amount = event.amount

    @reacts_to
    def alarmed(self, event: Alarmed):
        return [Then(Cancel("alarm"))]

    @step
    def announce(self) -> Call[int]:
        return Call(Diary.ref(self.key, tenant=self.tenant), Write(self.amount))

    @announce.undo
    def call_off(self):
        return Call(Diary.ref(self.key, tenant=self.tenant), Write(-self.amount))

    @step
    def closing(self) -> Wait[Shut | Alarmed]:
        return Wait(timedelta(hours=1), required=False)
