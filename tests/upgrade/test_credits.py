"""The unmatched payments of release 0.1.0 carry over, and its statements are not booked again."""

import pytest
from django.core.management import call_command
from django.db import connection

from orders.files.loaders.loader import digest
from orders.models import UnmatchedPayment
from orders.services.audit import audit
from tests.orders.files.desk import lines, load, verdicts
from tests.upgrade.conftest import connected_to, new_database

pytestmark = pytest.mark.parametrize("release", ["0.1.0"], indirect=True)

_STORE = """insert into orders_unmatchedpayment (shop_id, digest, amount, currency, method, reference, received_at,
              payer, purpose, problem, file_name, row, created_at, status, order_id, resolved_by, note)
            values (%s, %s, %s, %s, 'transfer', %s, now(), %s, '', '', '', 2, now(), %s, %s, 'ada', %s)"""
_PAYMENT = """select tenant, amount, currency, reference, order_id from orders_payment p
              join orders_order o on o.id = order_id where voided = %s and reference > '' order by p.id limit 1"""


def as_it_was_known(text, amount):
    return digest("payment", digest(f"\n{text}", "2024-03-01", amount, "EUR"), 1)


@pytest.mark.slow
def test_each_keeps_its_state_and_is_known_again(old_database):
    with new_database(old_database) as name, connected_to(name), connection.cursor() as cursor:
        for voided in False, True:
            shop, amount, currency, reference, order = cursor.execute(_PAYMENT, [voided]).fetchone()
            cursor.execute(_STORE, [shop, str(voided), amount, currency, reference, "", "assigned", order, ""])
        for text, status, note in ("gift", "open", ""), ("tax", "dismissed", "A tax refund"):
            cursor.execute(_STORE, ["acme", as_it_was_known(text, 300), 300, "EUR", text, "Bo", status, None, note])
        call_command("migrate", run_syncdb=True, verbosity=0)
        content = lines("date,payer,purpose,amount,currency", "2024-03-01,Bo,Gift,3,EUR", "2024-03-01,Bo,Tax,3,EUR")
        assert verdicts(load("payments", content, shop="acme")) == ["unmatched", "unchanged"]
        assert list(UnmatchedPayment.objects.order_by("id").values_list("status", "shares__kind", "shares__note")) == [
            ("assigned", "booked", ""),
            ("open", "booked", ""),
            ("open", None, None),
            ("dismissed", "dismissed", "A tax refund"),
        ]
        assert list(audit()) == []
