"""Sends messages beside the old code, which it then stops."""

import time
from pathlib import Path

import pytest
from django.contrib.auth.models import Group
from django.db import IntegrityError, connection

from orders.models import Charge, Invoice, Parcel, Pay, Send

busy, rounds, charged = Invoice.objects.get(id=2), set(), 0
while len(rounds) < 5:
    busy.self_ref.ask(Charge(1000))
    charged += 1000
    rounds.add(Path("round").read_text())
    time.sleep(0.005)
Invoice.ref(Invoice.new_key(), tenant=busy.team_id).ask(Pay())
Parcel.ref(Parcel.objects.earliest("created_at").pk).ask(Send())
Parcel.ref(Parcel.new_key(), initial={"invoice": busy}).ask(Send())
with pytest.raises(IntegrityError, match="The id and the team of an actor cannot change"):
    connection.cursor().execute("update orders_invoice set tenant_id = %s where id = 3", [Group.objects.create().pk])
Path("stop").touch()
print(charged)
