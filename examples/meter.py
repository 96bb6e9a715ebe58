"""A stream consumer: a meter takes a log of readings, and answers other messages meanwhile."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from django.db import models

from actors import Askable, Effects, Invalid, Message, merge, receives
from actors.models import Actor


@dataclass(frozen=True)
class Reading(Message):
    watt_hours: int


@dataclass(frozen=True)
class Bill(Askable[int]):
    """Answers with what was used since the last bill."""


class Meter(Actor[Reading | Bill]):
    unbilled = models.BigIntegerField(default=0)

    mailbox_limit = 1000
    when_full = "wait"

    @receives
    def read(self, msg: Reading) -> None:
        if msg.watt_hours < 0:
            raise Invalid("A meter does not run backwards.")
        self.unbilled += msg.watt_hours

    @receives
    def bill(self, msg: Bill) -> Effects:
        used, self.unbilled = self.unbilled, 0
        return [msg.reply(used)]


def consume(meter: str, log: Path) -> int:
    """Take the lines that have been added to the log since the last call."""

    def readings(start: int) -> Iterator[Reading]:
        with log.open() as lines:
            yield from (Reading(int(line)) for line in islice(lines, start, None))

    return merge(Meter.ref(meter), readings, name=log.name)
