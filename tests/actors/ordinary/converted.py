"""What `orders/models.py` becomes."""

import uuid
from dataclasses import dataclass

from django.contrib.auth.models import Group, User
from django.db import models
from django_fsm import FSMField, transition

from actors import Message, receives
from actors.models import Actor


@dataclass(frozen=True)
class Pay(Message):
    pass


@dataclass(frozen=True)
class Charge(Message):
    amount: int


class Invoice(Actor[Pay | Charge]):
    id = models.AutoField(primary_key=True)
    team = models.ForeignKey(Group, models.PROTECT, related_name="+", db_column="tenant_id")
    status = FSMField(default="draft", db_index=True, db_column="state")
    customer = models.ForeignKey(User, models.SET_NULL, null=True)
    readers = models.ManyToManyField(User, related_name="+")
    amount = models.IntegerField(default=0)
    layout = models.CharField(max_length=9, default="v1", db_column="version")
    created_at = models.DateTimeField(auto_now_add=True)

    key_field, tenant_field = "id", "team"
    history_table = "orders_invoice_history"

    @transition(status, "draft", "paid")
    def pay(self, msg: Pay):
        pass

    @receives
    def charge(self, msg: Charge):
        self.amount += msg.amount


@dataclass(frozen=True)
class Send(Message):
    pass


class Parcel(Actor[Send]):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    invoice = models.ForeignKey(Invoice, models.CASCADE)
    status = FSMField(default="packed")

    key_field = "id"

    @transition(status, "packed", "sent")
    def send(self, msg: Send):
        pass
