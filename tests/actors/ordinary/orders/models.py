import uuid

from django.contrib.auth.models import Group, User
from django.db import models
from django_fsm import FSMField, transition
from simple_history.models import HistoricalRecords


class Invoice(models.Model):
    tenant = models.ForeignKey(Group, models.PROTECT, related_name="+")
    state = FSMField(default="draft", db_index=True)
    customer = models.ForeignKey(User, models.SET_NULL, null=True)
    readers = models.ManyToManyField(User, related_name="+")
    amount = models.IntegerField(default=0)
    version = models.CharField(max_length=9, default="v1")
    created_at = models.DateTimeField(auto_now_add=True)
    history = HistoricalRecords()

    @transition(state, "draft", "paid")
    def pay(self):
        pass


class Parcel(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    invoice = models.ForeignKey(Invoice, models.CASCADE)
    status = models.CharField(max_length=9, default="packed")
