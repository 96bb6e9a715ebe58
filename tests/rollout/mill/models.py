"""An app in many releases. RELEASE lists the changes that this process's code has."""

import os
from dataclasses import dataclass, replace
from datetime import timedelta
from uuid import uuid4

from django.db import models

from actors import Event, Job, Message, Projection, Published, Removed, Renamed, SetTimer, creates, folds, receives
from actors.models import Actor, Child, Children, parent
from actors.workflows import Call, Workflow, step

CHANGES = os.environ["RELEASE"].split()
AMOUNT = "litres" if "rename_field" in CHANGES else "amount"
TOTAL = "level" if "rename_column" in CHANGES else "total"


class Record(models.Model):
    """A load as it was sent, and as the job and the projection got it."""

    tenant = models.TextField(default="")
    seen_by = models.TextField()
    tank = models.TextField()
    serial = models.TextField()
    amount = models.IntegerField()
    extra = models.IntegerField()


@dataclass(frozen=True)
class Load:
    """The fields of the message, the event and the job. Each has a default, which would hide a lost value."""

    serial: str = ""
    if "rename_field" in CHANGES:
        litres: int = 0
    else:
        amount: int = 0
    if "add_field" in CHANGES:
        extra: int = 0
    if "remove_field" not in CHANGES:
        memo: str = ""

    former_fields = (
        *([Renamed("amount", to="litres")] if "rename_field" in CHANGES else []),
        *([Removed("memo")] if "remove_field" in CHANGES else []),
    )

    def record(self, seen_by, tank):
        values = {"serial": self.serial, "amount": getattr(self, AMOUNT), "extra": getattr(self, "extra", 0)}
        Record.objects.create(seen_by=seen_by, tank=tank, **values)


def stored_as(old, new):
    return {"name": new, "formerly": old} if "rename_class" in CHANGES else {"name": old}


@dataclass(frozen=True)
class Fill(Load, Message, **stored_as("fill", "pour")):
    by_timer: bool = False


@dataclass(frozen=True)
class Filled(Load, Event, **stored_as("filled", "poured")): ...


@dataclass(frozen=True)
class Report(Load, Job, **stored_as("report", "declare")):
    def run(self, attempt):
        self.record("job", attempt.key)


class Loads(Projection):
    tables = (Record,)

    @folds
    def filled(self, event: Filled, published: Published):
        event.record("projection", published.key)


class Sample(Child):
    tank = parent("mill.Tank")
    if "add_column" in CHANGES:
        grade = models.IntegerField(default=3)


class Tank(Actor):
    samples = Children(Sample)
    #: The changes in the code that wrote this version.
    release = models.TextField(default="")
    if "rename_column" in CHANGES:
        level = models.IntegerField(default=0, db_column="total")
    else:
        total = models.IntegerField(default=0)
    if "add_column" in CHANGES:
        weighings = models.IntegerField(default=1)
        last_serial = models.TextField(null=True)
        seal = models.UUIDField(default=uuid4)
    if "remove_column" not in CHANGES:
        stirs = models.BigIntegerField(default=0)

    @receives
    def fill(self, msg: Fill):
        if msg.by_timer:
            return [SetTimer(msg.serial, replace(msg, by_timer=False), after=timedelta(seconds=0.3))]
        setattr(self, TOTAL, getattr(self, TOTAL) + getattr(msg, AMOUNT) + getattr(msg, "extra", 0))
        self.release = " ".join(CHANGES)
        self.samples.add(Sample())
        if "add_column" in CHANGES:
            self.weighings, self.last_serial = self.weighings + 1, msg.serial
        if "remove_column" not in CHANGES:
            self.stirs += 1
        load = {name: value for name, value in vars(msg).items() if name != "by_timer"}
        return [Filled(**load), Report(**load)]


@dataclass(frozen=True)
class Note(Message):
    work: str


class Log(Actor):
    entries = models.JSONField(default=list)

    @receives
    def note(self, msg: Note):
        self.entries.append(msg.work)


@dataclass(frozen=True)
class Begin(Message): ...


class Milling(Workflow):
    #: The work that the release which began it promises.
    promised = models.JSONField(default=list)

    @creates
    def begin(self, msg: Begin):
        self.promised = ["sift", "grind"] if "reorder_steps" in CHANGES else ["grind", "sift"]
        self.promised += ["polish"] * ("remove_step" not in CHANGES) + ["inspect"] * ("add_step" in CHANGES)
        self.promised += ["bill"]

    def note(self, work):
        return Call(Log.ref(self.key), Note(work))

    if "reorder_steps" in CHANGES:

        @step
        def sift(self):
            return self.note("sift")

    @step
    def grind(self):
        return self.note("grind")

    if "reorder_steps" not in CHANGES:

        @step
        def sift(self):
            return self.note("sift")

    @step(retired="remove_step" in CHANGES)
    def polish(self):
        return self.note("polish")

    if "add_step" in CHANGES:

        @step
        def inspect(self):
            return self.note("inspect")

    if "rename_step" in CHANGES:

        @step(formerly="bill")
        def invoice(self):
            return self.note("bill")

    else:

        @step
        def bill(self):
            return self.note("bill")
