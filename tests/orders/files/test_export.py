import csv
import io
import random
from contextlib import suppress
from datetime import UTC, datetime
from typing import get_args

import pytest

from actors import Refused
from orders import facts, files, messages
from orders.files.formats import exporting
from orders.models import Hold, Line, Order, Refund, Shop, Status
from orders.services.erasure import erase_orders
from tests.orders.cast import SHOP, in_state, line, paid, place, send
from tests.orders.files.desk import exported, journal, load, order, verdicts

pytestmark = pytest.mark.usefixtures("shop")

_OWN_TO_A_COPY = {"id", "order_id", "tenant", "version", "forced_version", "updated_at", "token"}
#: An import reserves nothing and sets no deadline.
_NOT_IMPORTED = {"reserved", "deadline_at"}


def stored(made):
    """Every column of the order, its children and its journal, with positions in place of ids."""
    children = [made.customers, made.lines, made.payments, made.refunds, made.returns, made.shipments, made.holds]
    position = {child.id: at for rows in children for at, child in enumerate(rows)}

    def values(row):
        found = {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}
        for name in found.keys() & {"payment", "replaces", "line"}:
            found[name] = position.get(found[name])
        if "lines" in found:
            found["lines"] = [vars(line) | {"id": position[line.id]} for line in found["lines"]]
        if "units" in found:
            found["units"] = {position[id]: count for id, count in found["units"].items()}
        return {name: value for name, value in found.items() if name not in _OWN_TO_A_COPY | _NOT_IMPORTED}

    return [values(made), *([values(row) for row in rows] for rows in (*children, journal(made)))]


def assert_round_trip():
    Shop.objects.create(slug="copy", name="Copy", time_zone="Europe/Berlin")
    originals = list(Order.objects.filter(tenant=SHOP))
    assert [str(result) for result in load("orders", exported(), shop="copy") if result.verdict != "done"] == []
    for original in originals:
        assert stored(order(original.key, "copy")) == stored(original)
    assert exported("copy") == exported()
    assert verdicts(load("orders", exported())) == ["unchanged"] * len(originals)


def test_orders_in_every_state_read_back_the_same(monkeypatch):
    monkeypatch.setattr(exporting, "_AT_ONCE", 3)
    for state in Status.values:
        in_state(state)
    paid(line(unit_price=1234), currency="KWD")
    paid(line(unit_price=1234), currency="JPY")
    erase_orders(SHOP, [paid().id])
    assert_round_trip()


def a_command(made, dice):
    def any_id(rows):
        return dice.choice(rows).id if rows else 1

    some = [messages.Units(any_id(made.lines), 1)]
    card, amount = [f"pi_{made.key}"], dice.randint(1, 900)
    stage = dice.choice(get_args(facts.DisputeState))
    return dice.choice(
        [
            messages.Accept(),
            messages.Pay(made.due),
            messages.Pay(made.due),
            messages.RecordPayment(dice.randint(1, 3000), "transfer", f"B{dice.random()}"),
            messages.VoidPayment(any_id(made.payments), "Wrong order"),
            messages.Refund("Goodwill", dice.randint(1, 500)),
            messages.Refund("Broken", lines=some, shipping=dice.random() < 0.5),
            messages.ConfirmRefund(any_id(made.refunds), "R1"),
            messages.FailRefund(any_id(made.refunds), "Account closed"),
            messages.Ship("DHL", f"T{dice.random()}", some),
            messages.Ship(),
            messages.CancelRemainder("Sold out"),
            messages.DeliverParcel(any_id(made.shipments)),
            messages.ResendParcel(any_id(made.shipments)),
            messages.RefundParcel(any_id(made.shipments)),
            messages.ReceiveReturn(some, refund=dice.random() < 0.5),
            messages.Hold('Check "this", please'),
            messages.Release(any_id(made.open_holds)),
            messages.Release(any_id(made.open_holds)),
            messages.EditLines([messages.NewQuantity(any_id(made.lines), dice.randint(0, 4))]),
            messages.EditLines([messages.NewQuantity(any_id(made.lines), 3, discount=dice.randint(0, 300))]),
            messages.EditAddress(messages.Address(country=dice.choice(["AT", "France"]))),
            messages.Credit("Scratched", amount),
            messages.Credit("Missing", lines=some),
            messages.WriteOff("Gone away", dice.choice([None, amount]), bad_debt=True),
            messages.ReceiveReturn(shipment=any_id(made.shipments)),
            facts.PaymentConfirmed("stripe", card, dice.choice([made.due, amount]), "EUR"),
            facts.RefundReported("stripe", card, amount, "succeeded", f"re_{amount}"),
            facts.DisputeReported("stripe", card, amount, stage, "dp_1"),
            facts.DisputeReported("stripe", card, amount, "lost", "dp_1"),
            messages.ExplainRefund(any_id(made.refunds), dice.choice(["goods", "goodwill", "mistake"])),
            messages.Cancel("No") if dice.random() < 0.3 else messages.Deliver(),
        ]
    )


def an_order(dice):
    return place(
        line(quantity=2, tax=dice.choice([None, 65]), tax_rate="7.0", discount=dice.choice([0, 101])),
        line("POT", 1, 999, tax_rate=dice.choice([None, "19", "0.25"])),
        line("GIFT", 1, 700, requires_shipping=False),
        reference=str(dice.getrandbits(40)),
        shipping=490,
        shipping_tax_rate=dice.choice([None, "19"]),
        tax=dice.randint(65, 400),
        discount=dice.choice([None, dice.randint(101, 3100)]),
        prices_include_tax=dice.random() < 0.5,
        payment_method=dice.choice(["card", "cash_on_delivery"]),
    )


def test_orders_with_any_past_read_back_the_same():
    dice = random.Random(7)
    for _ in range(30):
        made = an_order(dice)
        if dice.random() < 0.5:
            send(made, messages.Accept(), messages.Ship())
        for _ in range(dice.randint(3, 45)):
            with suppress(Refused):
                send(made, a_command(made, dice))
    # What is hardest to carry over is not left to chance.
    deposit = messages.RecordPayment(700, "transfer", "deposit")
    send(place(tax=100), messages.Accept(), deposit, messages.Ship(), messages.ReceiveReturn())
    made, card = place(), ("stripe", ["pi_1"])
    send(
        made,
        messages.EditLines([messages.NewQuantity(made.lines[0].id, 2)]),
        facts.PaymentConfirmed(*card, 1000, "EUR"),
        messages.Refund("Late", 100),
        facts.RefundReported(*card, 200, "succeeded", "re_1"),
        facts.DisputeReported(*card, 300, "lost", "dp_1"),
    )
    assert_round_trip()
    reached = {
        Order: ["written_off", "goodwill", "advanced"],
        Line: ["waived", "credited_tax", "ordered"],
        Refund: ["credit", "unexplained", "chargeback"],
        Hold: ["stage"],
    }
    for model, names in reached.items():
        assert [name for name in names if not any(model.objects.values_list(name, flat=True))] == []


def test_every_detail_reads_back():
    everything = {
        "billing_address": messages.Address(company="Example GmbH", country="AT"),
        "shipping_method": "DHL Express",
        "note": " Ring twice,\nthen wait. ",
        "vat_id": "ATU12345678",
        "customer_id": "17850.0",
        "locale": "de-AT",
        "metadata": {"gift": True, "cart": 7, "=x": "é"},
    }
    paid(line(external_id="0042", metadata={"engraving": "Ada"}), **everything)
    assert_round_trip()


def test_a_product_that_was_added_later_keeps_its_day():
    made = paid(reference="A", created_at=datetime(2024, 1, 31, 12, tzinfo=UTC))
    send(made, messages.EditLines(add=[line("POT", 1, 999)]))
    assert_round_trip()
    assert [entry.amount for entry in journal(order("A", "copy")) if entry.at.year == 2024] == [1500]


def test_late_money_for_an_imported_write_off_is_kept():
    send(place(reference="A"), messages.Accept(), messages.Ship(), messages.WriteOff("Gone away", bad_debt=True))
    assert_round_trip()
    copy = send(order("A", "copy"), messages.RecordPayment(1500, "transfer", "late"))
    assert (copy.paid, copy.refunded, copy.written_off) == (1500, 0, 0)


def test_a_journal_that_no_longer_fits_the_files_figures_is_inferred_instead():
    send(paid(reference="A"), messages.Refund("Chipped", 100))
    load("orders", exported().replace("\nA,", "\nB,").replace(",DE,", ",AT,"))
    assert {(entry.kind, entry.amount, entry.country) for entry in journal(order("B"))} == {
        ("sale", 1500, "AT"),
        ("payment", -1500, "AT"),
        ("refund", 100, "AT"),
        ("credit", -100, "AT"),
    }


def test_no_cell_can_become_a_formula_and_all_text_reads_back():
    address = messages.Address(line1="@SUM(A1)", line2="\t=1", city="'s-Hertogenbosch", phone="+49 30 1", name="a ")
    item = messages.NewLine(sku="-1", name='=HYPERLINK("x"),\r\n"two"', quantity=1, unit_price=1)
    paid(item, reference="=1+1", name="=cmd|' /C calc'!A0", email="+a@example.com", shipping_address=address)
    place(reference="100.0", name="Ünal 山田")
    assert not [
        cell for row in csv.reader(io.StringIO(exported())) for cell in row if cell.startswith(tuple("=+-@\t\r"))
    ]
    assert_round_trip()


def test_it_has_one_shops_orders_in_major_units_and_local_time(other_shop):
    place(shop=other_shop.slug)
    load("orders", "reference,currency,quantity,unit_price,created_at\nA,EUR,2,12.5,2024-07-01T10:00Z\nA,EUR,1,1,\n")
    first, second = csv.DictReader(io.StringIO(exported()))
    assert (first["created_at"], first["unit_price"], first["total"]) == ("2024-07-01T12:00:00+02:00", "12.50", "26.00")
    assert (second["reference"], second["total"]) == ("A", "")


def test_it_reads_no_more_orders_than_have_been_asked_for(monkeypatch):
    monkeypatch.setattr(exporting, "_AT_ONCE", 1)
    place(reference="A")
    stream = files.export(Order.objects.all(), bom=True)
    assert next(stream).startswith("\ufeffreference,") and next(stream).startswith("A,")
    place(reference="B")
    assert [text[:2] for text in stream] == ["B,"]


def test_a_refund_that_a_provider_had_in_hand_becomes_a_task_with_a_warning():
    send(paid(reference="A"), messages.Refund("Chipped", 100))
    load("orders", exported().replace("\nA,", "\nB,").replace('""Chipped""', '""Chipped"",""provider"":""stripe""'))
    (refund,) = order("B").refunds
    assert refund.awaits_staff and "under way at stripe" in refund.reason
