"""Fills the tables, and then writes in every way until told to stop. It prints how much it added to the amounts."""

import time
from pathlib import Path

from django.contrib.auth.models import Group, User
from django.core.management import call_command
from django.db import transaction
from django.db.models import F

from orders.models import Invoice, Parcel

call_command("migrate", verbosity=0)
team, ada = Group.objects.create(name="team"), User.objects.create(username="ada")
first = Invoice.objects.create(tenant=team, customer=ada)
first.pay()
first._history_user = ada
first.save()
Invoice.objects.bulk_create(Invoice(tenant=team) for _ in range(1500))
print("writing", flush=True)

added = 0
while not Path("stop").exists():
    added += Invoice.objects.filter(id__in=[2, 1400]).update(amount=F("amount") + 1)
    with transaction.atomic():
        invoice = Invoice.objects.create(tenant=team)
        invoice.readers.add(ada)
        Parcel.objects.create(invoice=invoice)
        invoice.pay()
        invoice.save()
    Invoice.objects.create(tenant=team).delete()
    Path("round").write_text(str(added))
    time.sleep(0.02)
print(added)
