"""An earlier release's stock, reservations and waiting orders are at the location that the shop sets up first."""

import pytest
from django.core.management import call_command

from actors.models import OutboxJob
from actors.testing import drain
from orders.models import Hold, Line, Stock
from orders.services.audit import audit
from orders.services.configuration import configure
from orders.status import TO_SHIP
from tests.upgrade.conftest import connected_to, new_database
from tests.upgrade.test_migrating import rows


def test_stock_and_reservations_open_in_the_first_location_and_those_that_wait_come_first(release, acme):
    configure("acme", "[locations.home]\n[locations.depot]")
    stored = {row["key"]: row for row in release["tables"]["orders_stock"] if row["tenant"] == "acme"}
    assert {one["sku"]: one["locations"] for one in acme.ok("GET", "stock/")["results"]} == {
        sku: {"home": {"on_hand": row["on_hand"], "reserved": row["reserved"]}, "depot": {"on_hand": 0, "reserved": 0}}
        for sku, row in stored.items()
    }
    line = Line.objects.filter(order__tenant="acme", reserved__gt=0).first()
    reservations = acme.ok("GET", f"orders/{line.order_id}/reservations/")["results"]
    assert [(one["location"], one["reserved"]) for one in reservations if one["line"] == line.id] == [
        ("home", line.reserved)
    ]

    waiting = Hold.objects.filter(order__tenant="acme", kind="stock", released_at=None)
    lacking = Line.objects.filter(order__in=waiting.values("order"), sku="POT")
    assert [line.awaited for line in lacking] == [line.to_ship - line.reserved for line in lacking] != []
    acme.ok("PATCH", "stock/POT/", {"delta": 1000, "location": "depot"})
    acme.settle()
    assert not waiting.exists()


@pytest.mark.parametrize("release", ["0.1.0"], indirect=True)
def test_orders_that_were_paid_before_their_sku_was_tracked_reserve_it_or_are_held(old_database):
    with new_database(old_database) as name, connected_to(name):
        # Lamps were not tracked, so under the SKU that was counted last they are as if ordered before that count.
        rows("update orders_line set sku = 'CAFE\u0301' where sku = 'LAMP' returning id")
        call_command("migrate", run_syncdb=True, verbosity=0)
        lamps = Line.objects.filter(sku="CAFE\u0301", order__status__in=TO_SHIP)
        assert {line.reserved for line in lamps.all()} == {0}
        OutboxJob.objects.exclude(name="reserve_new_stock").delete()
        drain()
        assert [line.reserved + line.awaited for line in lamps.all()] == [line.to_ship for line in lamps.all()]
        assert Stock.objects.get(key="CAFE\u0301").reserved > 0
        assert list(audit()) == []
