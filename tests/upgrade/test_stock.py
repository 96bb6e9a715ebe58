"""An earlier release's stock, reservations and waiting orders are at the location that the shop sets up first."""

from orders.models import Hold, Line
from orders.services.configuration import configure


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
