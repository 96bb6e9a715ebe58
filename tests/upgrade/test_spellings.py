"""What was stored in an odd spelling is found by any, and gets no twin."""

import pytest

from orders.models import Order, Stock
from tests.upgrade.trade import line

pytestmark = pytest.mark.parametrize("release", ["0.1.0"], indirect=True)
STORED, PLAIN = "odd\u00a0cafe\u0301\u200b", "odd café"


@pytest.mark.parametrize("typed", [STORED, PLAIN], ids=ascii)
def test_an_order_and_its_payment(acme, typed):
    order, count = acme.find(STORED), Order.objects.count()
    for filter in "reference", "q":
        assert acme.ok("GET", f"orders/?{filter}={typed}")["results"] == [order]
    new = {"reference": typed, "currency": "EUR", "lines": [line("MUG", 1, 1)]}
    assert acme.call("POST", "orders/", new).json()["code"] == "DUPLICATE_REFERENCE"
    batch = acme.ok("POST", "orders/batch/", {"commands": [new | {"command": "create"}]})
    assert batch["results"][0]["code"] == "DUPLICATE_REFERENCE"
    acme.load("orders", f"reference,currency,sku,quantity,unit_price\n{typed},EUR,CAFÉ,2,10.00\n")
    assert Order.objects.count() == count
    assert acme.do(order, "record_payment", amount=500, method="transfer", reference="bank odd")["paid"] == 500
    acme.load("payments", f"date,amount,currency,reference\n2026-01-05,15.00,EUR,{typed}\n")
    acme.load("tracking", f"order,tracking,sku\n{typed},ODD-1,CAFÉ\n")
    assert (acme.refresh(order)["status"], order["paid"]) == ("SHIPPED", 2000)


def test_a_stock(acme):
    count = Stock.objects.count()
    acme.ok("PATCH", "stock/CAFÉ/", {"delta": 1})
    acme.load("stock", "sku,delta\nCAFÉ,2\n")
    acme.do(acme.place("new", line("café", 3, 1000)), "accept")
    for typed in "CAFÉ", "CAFE\u0301":
        assert acme.ok("GET", f"stock/{typed}/") == {"on_hand": 8, "reserved": 3}
    assert Stock.objects.count() == count
