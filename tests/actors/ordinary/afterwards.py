"""Finishes the adoption, checks what it left, and prints the sum of the amounts."""

import pytest
from django.contrib.auth.models import User
from django.core import checks
from django.core.management import call_command
from django.db import IntegrityError, connection
from django.db.models import Sum

import actors
from actors.audit import engine_checks, findings
from orders.models import Invoice, Parcel

assert "site" in actors.__path__[0]
assert [warning.id for warning in checks.run_checks(databases=["default"])] == ["actors.W006"] * 2
call_command("migrate", verbosity=0)
call_command("makemigrations", check_changes=True, verbosity=0)
assert checks.run_checks(databases=["default"]) == []
assert list(findings(engine_checks())) == []
for model in Invoice, Parcel:
    assert model.history.filter(version=0).count() == model.objects.count() > 0

ada, first = User.objects.get(), Invoice.objects.get(id=1)
assert (first.key, first.tenant, first.layout) == ("1", str(first.team_id), "v1")
assert Invoice.readers.through.objects.count() == Parcel.objects.count() - 1
past = [(row.version, row.history_from, row.status, row.history_user_id) for row in first.history.all()]
assert past == [(0, "", "paid", None), (-1, "draft", "paid", str(ada.pk)), (-2, "", "draft", None)], past

with pytest.raises(IntegrityError, match="illegal move"), connection.cursor() as cursor:
    cursor.execute("update orders_invoice set state = 'draft' where id = 1")
ada.delete()
assert first.history.latest().customer_id is None
total = Invoice.objects.aggregate(total=Sum("amount"))["total"]

call_command("migrate", "orders", "0002", verbosity=0)
call_command("migrate", verbosity=0)
assert list(findings(engine_checks())) == []
print(total)
