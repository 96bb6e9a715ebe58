"""The journals of earlier orders, and what those orders pay out from now on. Their pasts are in `stories.py`."""

from collections import Counter, defaultdict
from datetime import datetime

import pytest

from orders.models import Entry, Order
from tests.upgrade.stories import WHY
from tests.upgrade.trade import units


def journal(shop, reference):
    entries = shop.ok("GET", f"orders/{shop.find(reference)['id']}/journal/")["results"]
    return [(entry["version"], entry["kind"], entry["amount"], entry["tax"]) for entry in entries]


def paid_out(shop, order, command, **body):
    before = order["refunded"]
    return shop.do(order, command, **body)["refunded"] - before


def returning(shop, order, quantity, at=0):
    return paid_out(shop, order, "receive_return", lines=units(order, quantity, at), refund=True)


def test_the_journal_up_to_each_version_has_that_version_s_figures_and_time(release, shops):
    entries = defaultdict(list)
    for entry in Entry.objects.order_by("order_id", "number"):
        entries[entry.order_id, entry.version].append(entry)
    for order in release["orders"]:
        sums = Counter()
        for past in [*order["versions"], order["now"]]:
            times = [past["updated_at"], *(one["received_at"] for one in past["payments"])]
            times += [past["created_at"]] * (past["version"] == 0) + [one["requested_at"] for one in past["refunds"]]
            for entry in entries[past["id"], past["version"]]:
                sums.update({entry.kind: entry.amount, f"{entry.kind} tax": entry.tax, "all": entry.amount})
                assert entry.at in map(datetime.fromisoformat, times)
            booked = sums["sale"], sums["sale tax"], -sums["payment"], sums["refund"] + sums["chargeback"], sums["all"]
            assert booked == (past["total"], past["tax"], past["paid"], past["refunded"], past["due"] - past["owed"])


def test_each_entry_says_what_happened(acme):
    sold, paid = (0, "sale", 10_000, 0), (1, "payment", -10_000, 0)
    assert journal(acme, "dispute-lost") == [sold, paid, (4, "chargeback", 10_000, 0), (4, "write_off", -10_000, 0)]
    assert journal(acme, "refund-failed")[2:] == [
        (2, "credit", -10_000, 0),
        (2, "refund", 10_000, 0),
        (3, "refund", -10_000, 0),
    ]
    assert journal(acme, "partly-recovered")[2:] == [
        (4, "write_off", -7000, 0),
        (5, "payment", -2000, 0),
        (5, "write_off", 2000, 0),
    ]
    assert journal(acme, "written-off-and-cancelled")[3:] == [
        (3, "credit", -10_000, 0),
        (3, "write_off", 500, 0),
        (3, "refund", 9500, 0),
    ]
    assert journal(acme, "goodwill")[2:] == [(3, "credit", -1190, -190), (3, "refund", 1190, 0)]
    assert journal(acme, "edited-down")[2:] == [(2, "sale", -4360, -760), (2, "refund", 4360, 0)]


def test_a_sale_counts_in_the_country_that_it_went_to(release, shops):
    for order in release["orders"]:
        if address := order["now"]["shipping_address"]:
            by_country = Counter()
            for entry in Entry.objects.filter(order=order["now"]["id"], kind="sale"):
                by_country[entry.country] += entry.amount
            code = {"Austria": "AT", "fr": "FR"}.get(address["country"], address["country"])
            assert by_country == Counter({code: order["now"]["total"]})


def test_a_past_version_has_the_credits_of_its_time(acme):
    order = Order.objects.get(key="refund-failed")
    assert [order.as_of(version=version).lines[0].credited for version in range(4)] == [0, 0, 10_000, 10_000]


def test_returns_refund_what_was_charged(acme):
    order = acme.find("taxed")
    assert (returning(acme, order, 1), returning(acme, order, 1, at=1)) == (3213, 7497)
    assert paid_out(acme, order, "refund", reason=WHY, shipping=True) == 500
    order = acme.find("coupon-beyond-the-lines")
    assert (returning(acme, order, 2), paid_out(acme, order, "refund", reason=WHY, shipping=True)) == (0, 300)
    order = acme.find("partly-returned")
    assert (returning(acme, order, 1), returning(acme, order, 1)) == (1033, 1034)
    order = acme.find("goodwill")
    assert (returning(acme, order, 1), returning(acme, order, 9)) == (1190, 9520)
    order = acme.find("shipping-refunded")
    again = acme.call("POST", f"orders/{order['id']}/refund/", {"reason": WHY, "shipping": True})
    assert (again.json()["code"], returning(acme, order, 10)) == ("ALREADY_REFUNDED", 10_000)


def test_a_credit_that_an_import_withheld_is_not_paid_with_the_next_unit(acme):
    assert returning(acme, order := acme.find("imported-credit-below-lines"), 2) == 1190
    assert order["paid"] - order["refunded"] == 1090


def test_edits_go_on_in_proportion(acme):
    order = acme.find("edited-up")
    assert paid_out(acme, order, "edit_lines", lines=units(order, 3)) == 1090
    order = acme.find("edited-down")
    assert acme.do(order, "edit_lines", lines=units(order, 10))["total"] == 10_900
    order = acme.find("edited-after-a-refund")
    assert paid_out(acme, order, "refund", reason=WHY, lines=units(order, 5)) == 5950


def test_a_write_off_is_undone_before_cash_goes_back(acme):
    order = acme.find("written-off")
    assert (returning(acme, order, 3), order["written_off"], returning(acme, order, 7)) == (0, 4000, 3000)
    order = acme.transfer(acme.find("partly-recovered"), 5000)
    assert (order["written_off"], order["refunded"]) == (0, 0)
    assert returning(acme, acme.find("dispute-lost"), 10) == 0


def test_a_dashboard_refund_is_counted_first_and_can_be_explained(acme):
    order = acme.find("dashboard-refund")
    assert (order["refunds"][0]["unexplained"], order["holds"]) == (3000, [])
    assert (returning(acme, order, 1), returning(acme, order, 1, at=1)) == (0, 7000)
    order = acme.find("dashboard-refund-unshipped")
    acme.do(order, "explain_refund", refund=order["refunds"][0]["id"], purpose="goodwill")
    assert paid_out(acme, order, "edit_lines", lines=units(order, 0)) == 3000


@pytest.mark.parametrize(
    ("outcome", "holds", "written_off"), [("won", [], 0), ("lost", ["dispute", "refunded"], 10_000)]
)
def test_an_open_dispute_ends_as_stripe_says(acme, stripe, outcome, holds, written_off):
    order = acme.find("dispute-open")
    stripe.close_dispute(stripe.of(order["payments"][0]["reference"], "dispute")[0]["id"], outcome)
    acme.settle()
    assert [hold["kind"] for hold in acme.refresh(order)["holds"]] == holds
    assert (order["written_off"], order["due"]) == (written_off, 0)


@pytest.mark.timeout(600)
def test_a_note_moves_no_money_and_every_order_can_be_wound_up(release, shops):
    def money(order):
        return [order[name] for name in ("total", "paid", "refunded", "due", "owed")]

    for old in release["orders"]:
        shop, order = shops[old["shop"]], dict(old["now"])
        if order["reference"] == "letter-queued":
            continue  # Its payment arrives ahead of the note.
        entries = Entry.objects.filter(order=order["id"]).count()
        assert money(shop.do(order, "add_note", text="Called")) == money(old["now"]), order["reference"]
        assert Entry.objects.filter(order=order["id"]).count() == entries, order["reference"]
        if "cancel" in order["actions"]:
            shop.do(order, "cancel", reason=WHY)
            assert (order["due"], order["paid"] - order["refunded"]) == (0, order["owed"]), order["reference"]
        elif "receive_return" in order["actions"]:
            shop.do(order, "receive_return", refund=True)
