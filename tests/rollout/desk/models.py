"""One actor type in many releases. RELEASE lists the optional parts that this process's code has."""

import os
from dataclasses import dataclass

from django.db import models

from actors import Message, receives, transition
from actors.models import Actor, StatusField

PARTS = os.environ["RELEASE"].split()
SIDINGS = [state for state in ("PARKED", "REVIEW") if state in PARTS]


@dataclass(frozen=True)
class Start(Message): ...


@dataclass(frozen=True)
class Park(Message): ...


@dataclass(frozen=True)
class Review(Message): ...


@dataclass(frozen=True)
class Finish(Message): ...


@dataclass(frozen=True)
class Touch(Message): ...


class Ticket(Actor):
    status = StatusField(["OPEN", "WORKING", *SIDINGS, "DONE"], initial="OPEN", final=["DONE"])
    touches = models.IntegerField(default=0)
    if "owner" in PARTS:
        owner = models.TextField(null=True)

    class Meta:
        indexes = [models.Index(fields=["id"], condition=models.Q(status__in=["WORKING", *SIDINGS]), name="desk_busy")]

    @transition(status, "OPEN", "WORKING")
    def start(self, msg: Start): ...

    @transition(status, ["WORKING", *SIDINGS, *(["OPEN"] if "shortcut" in PARTS else [])], "DONE")
    def finish(self, msg: Finish): ...

    @receives
    def touch(self, msg: Touch):
        self.touches += 1

    if "PARKED" in PARTS:

        @transition(status, "WORKING", "PARKED")
        def park(self, msg: Park): ...

    if "REVIEW" in PARTS:

        @transition(status, "WORKING", "REVIEW")
        def review(self, msg: Review): ...
