"""The smallest actor."""

from dataclasses import dataclass

from django.db import models

from actors import Askable, Effects, receives
from actors.models import Actor


@dataclass(frozen=True)
class Add(Askable[int]):
    amount: int


class Counter(Actor[Add]):
    total = models.BigIntegerField(default=0)

    @receives
    def add(self, msg: Add) -> Effects:
        self.total += msg.amount
        return [msg.reply(self.total)]
