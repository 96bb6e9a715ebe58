"""All that an earlier release said of its orders, it still says after the upgrade."""

import pytest

from orders.models import Status
from tests.upgrade.trade import as_it_was, differences


def test_the_release_had_orders_in_every_state(release):
    assert {order["now"]["status"] for order in release["orders"]} == set(Status.values)


def test_every_order_and_its_history_read_as_before(release, shops):
    for order in release["orders"]:
        shop, path = shops[order["shop"]], f"orders/{order['now']['id']}/"
        assert differences(order["now"], shop.ok("GET", path), order["now"]["reference"]) == []
        assert differences(order["history"], shop.ok("GET", f"{path}history/")["results"]) == []


@pytest.mark.timeout(600)
def test_every_past_version_reads_as_before(release, shops):
    for order in release["orders"]:
        for past in order["versions"]:
            now = as_it_was(past["id"], past["version"])
            assert differences(past, now, f"{past['reference']} at {past['version']}") == []


def test_the_feed_reads_as_before(release, shops):
    for slug, events in release["events"].items():
        assert differences(events, shops[slug].ok("GET", "events/?limit=1000")["results"]) == []


def test_a_changed_figure_is_noticed_and_an_added_one_is_not():
    old = {"due": 1, "lines": [{"amount": 5}], "holds": []}
    assert differences(old, {"due": 1, "lines": [{"amount": 5, "tax": 1}], "holds": [], "note": ""}) == []
    assert len(differences(old, {"lines": [{"amount": 6}], "holds": [{}]})) == 3
