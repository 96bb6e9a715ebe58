import tracemalloc

import pytest

from actors.models import OutboxJob
from orders import files, messages
from orders.files.loaders.orders import OrderLoader
from orders.models import Order
from tests.orders.cast import events_of, place, send, set_stock, stock
from tests.orders.files.desk import HEADER, lines, load, order, table, verdicts

pytestmark = pytest.mark.usefixtures("shop")

MUGS = {"reference": "A", "currency": "EUR", "sku": "MUG", "quantity": "3", "unit_price": "5.00"}
GOOD = MUGS | {"reference": "B"}


def imported(**fields):
    (result,) = load("orders", table([MUGS | fields]))
    assert result.verdict == "done", result.message
    return order("A")


def test_any_file_imports_through_a_map():
    content = lines("Invoice,Code,Name,Qty,Price,Discount", "7,MUG,Mug,2,2.50,10%", "7,CUP,,1,0,")
    columns = {"reference": "invoice", "sku": "Code", "item": "Name", "quantity": "Qty", "unit_price": "Price"}
    (result,) = load("orders", content, currency="gbp", columns=columns | {"discount": ""})
    made = order("7")
    assert (result.order_id, result.amount, result.currency) == (made.id, 500, "GBP")
    assert (made.status, made.total, made.customer.name) == ("NEW", 500, "")
    assert [(line.sku, line.name) for line in made.lines] == [("MUG", "Mug"), ("CUP", "")]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"quantity": "-1"}, "quantity '-1': It must be at least 1."),
        ({"quantity": "0"}, "at least 1"),
        ({"quantity": "1.5"}, "not a whole number"),
        ({"quantity": ""}, "quantity is empty"),
        ({"unit_price": "-5"}, "must not be negative"),
        ({"unit_price": "10.5", "currency": "JPY"}, "10.5 has more decimals than JPY"),
        ({"unit_price": "9999999999999", "quantity": "999"}, "at most"),
        ({"currency": "EUX"}, "ISO 4217"),
        ({"currency": ""}, "no currency"),
        ({"email": "ada at example"}, "one e-mail address"),
        ({"item": "a\0b"}, "NUL"),
        ({"reference": "x" * 201}, "longer than 200"),
        ({"reference": "a\0b"}, "one line"),
        ({"reference": ""}, "reference is empty"),
        ({"status": "lost"}, "one of NEW"),
        ({"created_at": "yesterday"}, "not a date"),
        ({"discount": "16"}, "more than the lines"),
        ({"total": "14"}, "come to EUR 15.00"),
        ({"paid": "5", "refunded": "6"}, "left to refund"),
        ({"status": "shipped", "quantity_shipped": "2"}, "1 of MUG are still to ship"),
        ({"status": "paid", "quantity_shipped": "4"}, "do not add up"),
        ({"quantity_shipped": "1"}, "is ACCEPTED"),
        ({"tracking_number": "X1"}, "no unit"),
        ({"payments": '[{"a":' + "[" * 5000}, "payments"),
        ({"payments": "[{"}, "payments '[{'"),
        ({"payments": '[{"amount": "5"}]', "paid": "6"}, "paid is not the EUR 5.00"),
        ({"status": "delivered", "parcels": '[{"status": "shipped"}]'}, "still on its way"),
    ],
)
def test_a_bad_order_gets_its_row_and_cause_and_the_rest_import(fields, cause):
    bad, good = load("orders", table([MUGS | fields, GOOD]))
    assert (bad.row, bad.verdict, good.verdict) == (2, "refused", "done")
    assert cause in bad.message
    assert [made.key for made in Order.objects.all()] == ["B"]


def test_an_order_is_whole_or_absent_however_far_apart_its_rows_are(monkeypatch):
    monkeypatch.setattr(OrderLoader, "batch_rows", 2)
    between = [f"{n},EUR,MUG,1,1" for n in range(9)]
    results = load(
        "orders", lines(HEADER, "A,EUR,MUG,1,1", "B,EUR,MUG,1,1", *between, "A,EUR,CUP,1,2", "B,EUR,CUP,x,2")
    )
    assert [(result.key, result.row) for result in results if result.verdict == "refused"] == [("B", 14)]
    assert order("A").total == 300
    assert [made.key for made in Order.objects.order_by("id")] == ["A", *map(str, range(9))]
    assert (results[0].rows_done, results[-1].rows_done, results[-1].rows_total) == (2, 13, 13)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("A,USD,CUP,1,1", "Row 2 of the same order has 'EUR'"),
        (",,CUP,1,1", "is empty"),
        ("A,EUR,CUP,1,1,50", "6 cells"),
    ],
)
def test_a_doubtful_second_row_keeps_the_whole_order_out(second, cause):
    (result,) = load("orders", lines(HEADER, "A,EUR,MUG,1,1", second))
    assert (result.row, result.verdict) == (3, "refused") and cause in result.message
    assert not Order.objects.exists()


def test_order_fields_may_stand_on_any_row_or_on_all():
    load("orders", table([MUGS | {"shipping": "4.9"}, MUGS | {"shipping": "4.90", "email": "ada@example.com"}]))
    assert (order("A").total, order("A").customer.email) == (3490, "ada@example.com")


def test_a_total_without_the_tax_means_that_prices_include_it():
    assert imported(tax="2.39", total="15").total == 1500


def test_a_second_run_adds_nothing_even_after_an_edit():
    made = imported()
    send(made, messages.EditLines([messages.NewQuantity(made.lines[0].id, 1)]))
    assert verdicts(load("orders", table([MUGS]))) == ["unchanged"]
    assert (order("A").version, Order.objects.count()) == (1, 1)


def test_a_different_order_under_a_taken_reference_is_not_passed_over(other_shop):
    place(reference="A", shipping=100)
    place(reference="B", shop=other_shop.slug)
    clash, own = load("orders", table([MUGS, GOOD]))
    assert (clash.verdict, own.verdict) == ("refused", "done")
    assert "EUR 16.00 and not EUR 15.00" in clash.message


def test_a_dry_run_reports_what_the_real_run_then_does():
    place(reference="C")
    content = table([MUGS | {"discount": "99"}, GOOD, MUGS | {"reference": "C"}])
    dry = load("orders", content, dry_run=True)
    assert Order.objects.count() == 1
    assert list(map(str, dry)) == list(map(str, load("orders", content)))
    assert verdicts(dry) == ["refused", "done", "unchanged"]


@pytest.mark.parametrize(
    ("status", "paid", "way_on"),
    [
        ("NEW", 0, [messages.Pay(1500), messages.Ship(), messages.Deliver()]),
        ("AWAITING_PAYMENT", 0, [messages.Pay(1500), messages.Ship(), messages.Deliver()]),
        ("ACCEPTED", 0, [messages.Ship(), messages.Deliver()]),
        ("PAID", 1500, [messages.Ship(), messages.Deliver()]),
        ("SHIPPED", 1500, [messages.Deliver()]),
        ("DELIVERED", 1500, [messages.Refund("Chipped", 100)]),
        ("CANCELLED", 0, []),
        ("RETURNED", 1500, [messages.Refund("Sent back", 1500)]),
    ],
)
def test_an_import_only_records_the_state_and_the_order_can_go_on(status, paid, way_on):
    set_stock("MUG", 10)
    jobs = OutboxJob.objects.count()
    made = imported(status=status.lower(), email="ada@example.com")
    assert (made.status, made.paid, made.deadline_at, events_of(made)) == (status, paid, None, ["imported"])
    assert (stock(), OutboxJob.objects.count()) == ((10, 3 if status in ("ACCEPTED", "PAID") else 0), jobs)
    assert Order.history.get(id=made.id, version=0).history_change_reason == "From the file upload.csv."
    assert send(made, *way_on).status == (status if status in ("CANCELLED", "RETURNED") else "DELIVERED")
    assert stock() == (7 if messages.Ship() in way_on else 10, 0)


@pytest.mark.parametrize(
    ("fields", "kind"),
    [({"paid": "10"}, "balance"), ({"refunded": "15"}, "refunded"), ({"quantity_shipped": "3"}, "manual")],
)
def test_a_paid_order_that_should_not_simply_ship_is_held(fields, kind):
    assert [hold.kind for hold in imported(status="paid", **fields).open_holds] == [kind]


def test_a_paid_order_with_nothing_to_send_completes_when_released():
    made = imported(status="paid", requires_shipping="no")
    assert send(made, messages.Release(made.holds[0].id)).status == "DELIVERED"


def test_money_kept_for_a_cancelled_order_stays_owed_until_staff_refund_it():
    made = imported(status="canceled", paid="15", refunded="5")
    assert (made.refunded, made.owed) == (500, 1000)
    assert send(made, messages.Refund("The rest", 1000)).owed == 0


def test_an_order_of_5000_lines_imports_and_one_past_the_limit_is_refused():
    big = [f"A,EUR,S{n},1,1" for n in range(5000)]
    done, refused = load("orders", lines(HEADER, *big, *["B,EUR,MUG,1,1"] * 12_000))
    assert (done.amount, len(order("A").lines)) == (500_000, 5000)
    assert "at most 10,000 lines" in refused.message


def test_memory_does_not_grow_with_the_file(shop, tmp_path):
    def peak(rows):
        # Every order has a row in each half of the file. All are refused, which spares the database.
        path = tmp_path / "orders.csv"
        path.write_text(lines(HEADER, *(f"{n % (rows // 2)},EUR,MUG,0,1" for n in range(rows))))
        tracemalloc.start()
        try:
            assert sum(1 for _ in files.load("orders", path, shop)) == rows // 2
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(6000) * 1.3 > peak(24_000)
