import json
from dataclasses import replace

from orders import messages as m
from tests.orders.cast import ADDRESS, send


def test_a_customers_export_has_the_address_that_only_a_conflict_holds(script, api):
    send(script.shows(), m.Ship("DHL", "T1"))
    script.edits(shipping_address=replace(ADDRESS, line1="9 New Road"))
    (theirs,) = json.loads(api.get("customers/export/?email=ada@example.com").getvalue())["orders"]
    assert theirs["order"]["shipping_address"]["line1"] == ADDRESS.line1
    assert "9 New Road" in theirs["details_in_store"]["shipping_address"]
