"""Actors and read models for the tests of projections, workflows and merge."""

from dataclasses import dataclass

from django.db import models

from actors import Event, Message, receives
from actors.models import Actor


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
