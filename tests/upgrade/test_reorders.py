"""Money that release 0.1.0 carried to a reorder is traced as today's is. The orders are `carried` and `carried-to`."""

import pytest
from django.core.management import call_command

from orders.models import Entry, Order, Payment
from orders.models.reordering import Reordering
from tests.upgrade.conftest import connected_to, new_database
from tests.upgrade.stories import WHY
from tests.upgrade.test_migrating import rows
from tests.upgrade.trade import units

pytestmark = pytest.mark.parametrize("release", ["0.1.0"], indirect=True)


def test_a_reorder_whose_event_had_not_reached_the_feed_is_linked(old_database):
    with new_database(old_database) as name, connected_to(name):
        rows(
            """with taken as (
                 delete from actors_feedevent where name = 'order.reordered' and key = 'carried' returning *)
               insert into actors_pendingevent (actor, tenant, key, name, body, actor_id, version, at)
               select actor, tenant, key, name, body, actor_id, version, at from taken returning id"""
        )
        call_command("migrate", run_syncdb=True, verbosity=0)
        assert [link.successor for link in Reordering.objects.filter(original="carried")] == ["carried-to"]


def test_a_void_finds_the_share_of_a_payment_whose_reference_is_oddly_spelt(acme):
    original, reorder = acme.find("carried"), acme.find("carried-to")
    both = f"order_id in ({original['id']}, {reorder['id']})"
    rows(f"update orders_payment set reference = 'bank\u00a0odd' where {both} returning id")
    alone = {"payment": reorder["payments"][0]["id"], "reason": WHY}
    assert "void it there" in acme.call("POST", f"orders/{reorder['id']}/void_payment/", alone).json().get("detail", "")
    acme.do(original, "void_payment", payment=original["payments"][0]["id"], reason=WHY)
    assert (original["paid"], acme.refresh(reorder)["paid"], reorder["due"]) == (0, 0, 10_000)


def test_carried_money_goes_back_under_the_method_by_which_it_came(acme):
    order = acme.find("carried-to")
    acme.do(order, "refund", reason=WHY, lines=units(order, 1))
    assert Entry.objects.get(order=order["id"], kind="refund").method == "card"


def test_carried_money_cancels_out_in_the_past_too(shops):
    paid_back = [
        refund
        for order in Order.objects.filter(id__in=Payment.objects.filter(method="carried").values("order"))
        for refund in order.refunds
        if refund.status != "carried" and refund.payment in [p.id for p in order.payments if p.method == "carried"]
    ]
    assert paid_back
    voided = Payment.objects.filter(method="carried", voided=True)
    carried = Entry.objects.filter(method="carried")
    assert sum(entry.amount for entry in carried) == sum(payment.amount for payment in voided)
