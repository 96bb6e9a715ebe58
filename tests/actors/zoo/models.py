"""Small actors that between them use all of the engine."""

import os
import signal
import time
import uuid
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models.functions import Now
from django_fsm import FSMField

from actors import Group, Ref, Refused, ReplyTo, SetTimer, When, guard, needs, on_enter, on_exit, receives, transition
from actors.models import Actor, Child, Children, StatusField, ValueField, parent
from tests.actors.zoo import messages as m
from tests.actors.zoo.jobs import scripts


class TooMuch(Refused):
    """That is too much."""


class Occupied(Refused):
    """Somebody is inside."""


class Scripted(Actor[Any]):
    class Meta:
        abstract = True

    @receives
    def do(self, msg: m.Do):
        return scripts[msg.script](self, msg)


class Counting(Scripted):
    count = models.IntegerField(default=0)
    notes = models.JSONField(default=list)

    class Meta:
        abstract = True

    @receives
    def add(self, msg: m.Add):
        self.count += msg.amount
        if msg.amount == 1000:
            raise TooMuch(most=999)
        return [msg.reply(self.count), m.Added(msg.amount)]

    @receives
    def note(self, msg: m.Note):
        self.notes.append(msg.value)
        return [msg.reply(self.notes)]


class Counter(Counting):
    waiting = ValueField(list[ReplyTo[int]], default=list)

    max_attempts = 2

    @receives
    def die(self, msg: m.Die):
        os.kill(os.getpid(), signal.SIGKILL)

    @receives
    def stall(self, msg: m.Stall):
        Path(f"{msg.path}.reached").touch()
        while not Path(msg.path).exists():
            time.sleep(0.01)
        self.count += 1
        return [msg.reply(self.count)]

    @receives
    def give(self, msg: m.Give):
        self.count -= msg.amount
        return [msg.reply(msg.to.ask(m.Add(msg.amount)))]

    @needs("self", lambda msg: [msg.other])
    @receives
    def swap(self, msg: m.Swap, found):
        other = found[msg.other]
        self.count, other.count = other.count, self.count

    @receives
    def wait(self, msg: m.Await):
        self.waiting.append(msg.reply_to)

    @receives
    def release(self, msg: m.Release):
        waiting, self.waiting = self.waiting, []
        return [to.fail(TooMuch()) if msg.value is None else to.reply(msg.value) for to in waiting]

    @receives
    def heard(self, msg: m.Heard):
        self.notes.append([msg.context, msg.value, msg.failure and msg.failure.code])


class Narrow(Counting):
    mailbox_limit = 2
    ask_timeout = 0.3


class Patient(Counting):
    mailbox_limit = 2
    when_full = "wait"


class Locker(Counting):
    """It has no default state."""

    owner = models.TextField()


class Visitor(Child):
    door = parent("Door")
    name = models.TextField()
    bags = models.JSONField(default=list)


@guard(Occupied)
def empty(door):
    return not door.visitors


SHUT = Group("shut", "closed", "locked")


class Door(Counting):
    status = StatusField(["closed", "open", "locked", "broken"], initial="closed", final=["broken"], groups=[SHUT])
    visitors = Children(Visitor)

    @transition(status, SHUT, "open")
    def open(self, msg: m.Open):
        return [SetTimer("swing", m.Close(), after=timedelta(minutes=1), while_in="open")]

    @transition(status, "open", "closed")
    def close(self, msg: m.Close):
        return []

    @transition(status, "closed", "locked", conditions=[empty])
    def lock(self, msg: m.Lock):
        return []

    @transition(status, SHUT, When(lambda door: door.count >= 2, "broken"))
    def kick(self, msg: m.Kick):
        self.count += 1

    @receives(state="open")
    def welcome(self, msg: m.Knock):
        return [msg.reply("come in")]

    @receives
    def turn_away(self, msg: m.Knock):
        return [msg.reply("go away")]

    @receives(state="open")
    def entered(self, event: m.Entered):
        self.visitors.add(Visitor(name=event.who))

    @on_enter(SHUT)
    def shut(self):
        self.notes.append("shut")

    @on_exit(SHUT)
    def unshut(self):
        self.notes.append("unshut")


class Keeper(models.Model):
    name = models.TextField(unique=True)


class Size(models.TextChoices):
    SMALL = "s"
    LARGE = "l"


class Draft(Actor[m.Open | m.Close]):
    """As somebody who knows only django-fsm-2 would write it."""

    status = FSMField(default="closed")

    @transition(field=status, source="closed", target="open", conditions=[lambda draft: draft.key != "shy"])
    def open(self, msg: m.Open):
        pass

    @transition(field=status, source="open", target="over")
    def close(self, msg: m.Close):
        pass


class Vault(Counting):
    status = StatusField(["closed", "open"], initial="closed")

    @transition(status, "closed", "open", permission="zoo.change_vault")
    def open(self, msg: m.Open):
        return []

    @transition(status, "open", "closed", permission=lambda vault, user: user.get_username() == vault.key)
    def close(self, msg: m.Close):
        return []


class Specimen(Scripted):
    """A field of every common kind."""

    price = models.DecimalField(max_digits=30, decimal_places=2, default=0)
    weight = models.FloatField(null=True)
    age = models.DurationField(null=True)
    photo = models.BinaryField(null=True)
    tag = models.UUIDField(default=uuid.uuid4)
    facts = models.JSONField(null=True)
    words = ArrayField(models.CharField(max_length=20), default=list)
    numbers = ArrayField(models.IntegerField(null=True), default=list)
    prices = ArrayField(models.DecimalField(max_digits=5, decimal_places=2), default=list)
    keeper = models.ForeignKey(Keeper, models.PROTECT, null=True)
    size = models.CharField(max_length=1, choices=Size, default=Size.SMALL)
    legs = models.PositiveSmallIntegerField(db_default=4)
    seen = models.DateTimeField(db_default=Now())
    born = models.DateField(null=True)
    feeding = models.TimeField(null=True)
    tame = models.BooleanField(default=False)
    host = models.GenericIPAddressField(null=True)
    papers = models.FileField(blank=True)
    order = models.TextField(db_column="Order By", blank=True)
    first_saved = models.DateTimeField(auto_now_add=True)
    last_saved = models.DateTimeField(auto_now=True)
    friend = ValueField(Ref[Any] | None, null=True)
    serial = models.IntegerField(null=True, unique=True)
    # Names that the engine's own SQL might use.
    r = models.IntegerField(default=0)
    stored = models.IntegerField(default=0)

    class Meta:
        constraints = [models.CheckConstraint(condition=~models.Q(order__contains="?"), name="zoo_specimen_is_sure")]


class ShoutedField(models.CharField):
    def get_prep_value(self, value):
        return value and value.upper()


class Badge(Counting):
    """Shaped as an ordinary project's table is."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    status = FSMField(default="closed", db_column="state")
    revision = models.IntegerField(default=7, db_column="version")
    code = ShoutedField(max_length=9, blank=True)
    extras = models.JSONField(encoder=DjangoJSONEncoder, default=dict)
    email = models.TextField(default="")
    born = models.DateField(null=True)
    owner = models.ForeignKey(Keeper, models.CASCADE, null=True, related_name="+")
    issuer = models.ForeignKey(Keeper, models.SET_NULL, null=True, related_name="+")
    bearers = models.ManyToManyField(Keeper, related_name="+")

    @transition(status, "closed", "open")
    def open(self, msg: m.Open):
        pass


class Ticket(Counting):
    id = models.AutoField(primary_key=True)
    keeper = models.ForeignKey(Keeper, models.CASCADE, related_name="+")

    key_field, tenant_field = "id", "keeper"


class Plate(Counting):
    id = models.CharField(primary_key=True, max_length=9, db_column="number")
