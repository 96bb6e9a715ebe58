from datetime import datetime

import pytest

from actors import Invalid, NotFound
from orders import files, messages
from orders.models import Payment, UnmatchedPayment
from tests.orders.cast import in_state, place, send
from tests.orders.files.desk import lines, load, order, table, verdicts

pytestmark = pytest.mark.usefixtures("shop")

CREDIT = {"date": "2024-03-01", "payer": "Ada Example", "purpose": "Order 1001", "amount": "15.00", "currency": "EUR"}


def statement(*changes, **options):
    return load("payments", table([CREDIT | change for change in changes or [{}]]), **options)


def test_a_bank_statement_pays_its_orders_and_skips_debits():
    place(reference="#1001")
    content = lines(
        "Kontoauszug;März",
        "Buchungstag;Auftraggeber;Verwendungszweck;Betrag;Währung",
        "01.03.2024;Ada Example;Bestellung 1001 danke;15,00;EUR",
        "02.03.2024;Landlord;Miete 1001;-1.200,00;EUR",
        "02.03.2024;Bob;Geschenk;20,00;EUR",
    )
    dry = load("payments", content, dry_run=True)
    assert not Payment.objects.exists() and not UnmatchedPayment.objects.exists()
    results = load("payments", content)
    assert list(map(str, results)) == list(map(str, dry))
    assert verdicts(results) == ["done", "skipped", "unmatched"]
    made = order("#1001")
    assert (made.status, made.payments[0].method) == ("PAID", "transfer")
    assert made.payments[0].received_at == datetime.fromisoformat("2024-03-01T00:00+01:00")
    assert list(UnmatchedPayment.objects.values_list("payer", "purpose", "amount", "row")) == [
        ("Bob", "Geschenk", 2000, 5)
    ]


PURPOSES = {
    "#1001": "1001",
    "thanks for 1001.": "1001",
    "ORDER1001": "1001",
    "Ref:order-1001/Ada": "1001",
    "Best.Nr. 1002": "#1002",
    "paying web-77 today": "WEB-77",
    "order 1001/2": "1001/2",
    "order 12": "12",
    "12": "12",
    "1001 of 01.03.2024 and 12/03/2024": "1001",
    "1001 and 1002": None,
    "1001,1002": None,
    "1003": None,
    "11001": None,
    "X-1001": None,
    "EUR 1001,00 or 1001.00": None,
    "12 mugs": None,
    "rent March 2024": None,
    "order 9009": None,
    "": None,
}


def test_a_payment_is_booked_only_where_its_text_names_exactly_one_order(other_shop):
    for reference in "1001", "#1002", "WEB-77", "1001/2", "12", "2024", "1003", "#1003":
        place(reference=reference)
    place(reference="9009", shop=other_shop.slug)
    results = statement(*({"purpose": purpose} for purpose in PURPOSES))
    booked = [result.key if result.verdict == "done" else None for result in results]
    assert dict(zip(PURPOSES, booked, strict=True)) == PURPOSES
    assert UnmatchedPayment.objects.count() == booked.count(None)


@pytest.mark.parametrize(
    "debit", [{"amount": "(15.00)"}, {"direction": "DR"}, {"type": "Debit"}, {"amount": "", "paid out": "15.00"}]
)
def test_a_debit_is_skipped_however_the_bank_marks_it(debit):
    place(reference="1001")
    assert verdicts(statement(debit)) == ["skipped"]


@pytest.mark.parametrize("fields", [{"amount": "lots"}, {"amount": "$15"}, {"direction": "sideways"}, {"date": "soon"}])
def test_an_unreadable_row_is_refused(fields):
    place(reference="1001")
    assert verdicts(statement(fields)) == ["refused"]


def test_another_currency_is_kept_for_staff():
    place(reference="1001")
    (result,) = statement({"currency": "USD"})
    assert result.message == "It is in USD, and order 1001 is in EUR." and order("1001").paid == 0


def test_a_file_without_a_currency_needs_one_if_the_shop_has_several():
    place(reference="1001")
    assert verdicts(load("payments", lines("reference,amount", "1001,5"))) == ["done"]
    place(currency="GBP")
    assert "--currency" in load("payments", lines("reference,amount", "1001,10"))[0].message
    assert verdicts(load("payments", lines("reference,amount", "1001,10"), currency="EUR")) == ["done"]


def test_a_remittance_finds_its_orders_by_their_parcels():
    made = send(in_state("ACCEPTED"), messages.Ship("DHL", "jd0001"))
    load("payments", lines("AWB,COD amount", "JD0001,15"), method="cash_on_delivery")
    assert (send(made).due, made.payments[0].method) == (0, "cash_on_delivery")


def test_overlapping_statements_book_each_payment_once_and_equal_instalments_both():
    place(reference="1001")
    third = {"amount": "5.00"}
    assert verdicts(statement(third, third)) == ["done", "done"]
    later = statement(third | {"date": "2024-03-08"}, {"amount": "5"}, third, name="later.csv")
    assert verdicts(later) == ["done", "unchanged", "unchanged"]
    assert (order("1001").paid, order("1001").refunded) == (1500, 0)


def test_the_banks_id_marks_a_payment_that_is_listed_twice_or_was_booked_by_hand():
    send(place(reference="1001"), messages.RecordPayment(1500, "transfer", "B1"))
    place(reference="1002")
    second = {"transaction id": "B2", "purpose": "1002"}
    assert verdicts(statement({"transaction id": "B1"}, second, second)) == ["unchanged", "done", "unchanged"]
    assert order("1002").payments[0].reference == "B2"


def test_money_that_was_not_due_is_booked_and_pointed_out():
    in_state("PAID", reference="1001")
    assert "more than was due" in statement()[0].message
    assert (order("1001").paid, order("1001").refunded) == (3000, 1500)


def test_one_payout_id_can_cover_several_orders():
    place(reference="1001"), place(reference="1002")
    assert verdicts(statement({"id": "P1"}, {"id": "P1", "purpose": "1002"})) == ["done", "done"]


def test_loading_again_does_not_undo_a_void():
    made = place(reference="1001")
    statement({"amount": "5"})
    send(made, messages.VoidPayment(order("1001").payments[0].id, "Meant for another order"))
    assert verdicts(statement({"amount": "5"})) == ["unchanged"]
    assert order("1001").paid == 0


def test_an_unmatched_payment_is_kept_once_and_booked_when_its_order_has_arrived():
    assert verdicts(statement() + statement()) == ["unmatched"] * 2
    made = place(reference="1001")
    assert verdicts(statement() + statement()) == ["done", "unchanged"]
    assert list(UnmatchedPayment.objects.values_list("status", "order")) == [("assigned", made.id)]


def test_staff_assign_a_payment_once_and_only_within_its_shop_and_currency(other_shop):
    statement()
    kept, stale, made = UnmatchedPayment.objects.get(), UnmatchedPayment.objects.get(), place()
    with pytest.raises(NotFound):
        files.assign(kept, place(shop=other_shop.slug))
    with pytest.raises(Invalid, match="GBP"):
        files.assign(kept, place(currency="GBP"))
    files.assign(kept, made, by="ada")
    with pytest.raises(files.AlreadyResolved):
        files.assign(stale, place())
    assert (send(made).status, stale.resolved_by, stale.payer, stale.purpose) == ("PAID", "ada", "", "")
    place(reference="1001")
    assert verdicts(statement()) == ["unchanged"]
    assert Payment.objects.count() == 1


def test_a_dismissed_payment_does_not_come_back():
    statement()
    files.dismiss(UnmatchedPayment.objects.get(), by="ada", note="A tax refund")
    place(reference="1001")
    assert [result.message for result in statement()] == ["It has been dismissed."]
    assert not Payment.objects.exists()
