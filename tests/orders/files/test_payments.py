from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime
from threading import Barrier

import pytest
from django.db import connection

from actors import Invalid, NotFound
from actors.models import OutboxJob
from orders import files, messages
from orders.files.loaders.payments import PaymentLoader
from orders.models import Payment, UnmatchedPayment
from tests.orders.cast import in_state, line, place, send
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
    assert list(UnmatchedPayment.objects.order_by("row").values_list("payer", "purpose", "amount", "status")) == [
        ("Ada Example", "Bestellung 1001 danke", 1500, "assigned"),
        ("Bob", "Geschenk", 2000, "open"),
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
    results = [result for purpose in PURPOSES for result in statement({"purpose": purpose}, dry_run=True)]
    booked = [result.key if result.verdict == "done" else None for result in results]
    assert dict(zip(PURPOSES, booked, strict=True)) == PURPOSES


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


@pytest.mark.parametrize("state", ["NEW", "PAID", "CANCELLED"])
def test_more_than_is_due_waits_and_nothing_is_refunded(state):
    before = in_state(state, reference="1001")
    (result,) = statement({"amount": "20.00"})
    assert result.verdict == "unmatched" and "more than is due" in result.message
    assert order("1001").version == before.version


@pytest.mark.parametrize(
    "purpose, amount",
    [
        ("Some Club, Lake Road 1, 1201 Town", "240.00"),
        ("Some Club, Lake Road 1, 1201 Town", "20.00"),
        ("STRIPE PAYOUT card ending 1201", "1,830.55"),
        ("STRIPE PAYOUT card ending 1201", "35.00"),
        ("Customer no. 1201", "20.00"),
        ("Standing order 1201", "20.00"),
        ("Rent Apt #1201", "20.00"),
        ("Refund order 1201", "35.00"),
    ],
)
def test_a_number_that_may_mean_something_else_pays_nothing_and_mails_nobody(purpose, amount):
    before = place(line(quantity=7), reference="1201")
    assert verdicts(statement({"purpose": purpose, "amount": amount})) == ["unmatched"]
    assert order("1201").version == before.version and not OutboxJob.objects.exists()


def test_an_announced_order_takes_a_part_and_says_what_is_left_due_and_mailed():
    place(reference="1001")
    in_state("PAID", reference="1201")
    parts = [{"purpose": text, "amount": "5"} for text in ("Order no. 1001, 1201 Town", "#1001", "Bestell-Nr.: 1001")]
    results = statement(*parts, {"purpose": "order 1001 once more", "amount": "5"})
    assert verdicts(results) == ["done", "done", "done", "unmatched"]
    assert [(one.due, one.mails) for one in results[:3]] == [(1000, ()), (500, ()), (0, ("paid",))]
    assert (order("1001").paid, order("1001").refunded) == (1500, 0)


def test_a_dry_run_remembers_what_its_earlier_batches_would_have_paid(monkeypatch):
    monkeypatch.setattr(PaymentLoader, "batch_rows", 1)
    place(reference="1001")
    rows = {"amount": "10"}, {"amount": "9"}
    assert verdicts(statement(*rows, dry_run=True)) == verdicts(statement(*rows)) == ["done", "unmatched"]


def test_a_cancellation_that_is_queued_ahead_of_the_booking_starts_no_refund():
    place(reference="1001").self_ref.tell(messages.Cancel("Changed their mind"))
    assert verdicts(statement()) == ["unmatched"]
    assert (order("1001").paid, order("1001").refunded) == (0, 0)


def test_two_payers_with_the_same_day_amount_and_text_are_both_kept():
    gift = {"purpose": "Thank you"}
    assert verdicts(statement(gift) + statement(gift | {"payer": "Bo Other"}) + statement(gift)) == ["unmatched"] * 3
    assert sorted(UnmatchedPayment.objects.values_list("payer", flat=True)) == ["Ada Example", "Bo Other"]


@pytest.mark.parametrize("amount", [500, 1500])
def test_a_transfer_that_staff_may_have_recorded_waits_for_their_word(amount):
    made = send(place(reference="1001"), messages.RecordPayment(amount, "transfer", "seen in the bank"))
    (result,) = statement({"amount": str(amount // 100)})
    assert result.verdict == "unmatched" and "may be this one" in result.message
    assert order("1001").version == made.version


def test_the_same_transfer_in_another_export_is_not_booked_twice():
    place(reference="1001")
    statement({"amount": "5"})
    assert verdicts(statement({"amount": "5", "purpose": "SEPA CREDIT Order 1001"})) == ["unmatched"]


def test_a_credit_that_the_same_file_takes_back_waits():
    place(reference="1001")
    results = statement({}, {"purpose": "Rücklastschrift", "amount": "-15.00"})
    assert verdicts(results) == ["unmatched", "skipped"] and "Row 3" in results[0].message
    assert verdicts(statement()) == ["unmatched"]


def test_more_rows_that_are_alike_than_can_be_told_apart_are_refused(monkeypatch):
    monkeypatch.setattr(PaymentLoader, "most_together", 2)
    with pytest.raises(files.FileError, match="say the same as row 2"):
        statement({}, {}, {})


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
    assert list(UnmatchedPayment.objects.values_list("status", "shares__order")) == [("assigned", made.id)]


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
    assert (send(made).status, stale.shares.get().by, stale.payer) == ("PAID", "ada", "Ada Example")
    place(reference="1001")
    assert verdicts(statement()) == ["unchanged"]
    assert Payment.objects.count() == 1


def test_a_dismissed_payment_does_not_come_back():
    statement()
    files.dismiss(UnmatchedPayment.objects.get(), by="ada", note="A tax refund")
    place(reference="1001")
    assert [result.message for result in statement()] == ["It has been dismissed."]
    assert not Payment.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_staff_and_a_second_load_at_the_same_moment_book_it_once():
    statement()
    orders = [place(), place(), place(reference="1001")]
    start = Barrier(3)

    def act(made):
        with closing(connection), suppress(files.AlreadyResolved):
            payment = UnmatchedPayment.objects.get()
            start.wait(10)
            statement() if made.key == "1001" else files.assign(payment, made)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(act, orders))
    assert sorted(send(made).paid for made in orders) == [0, 0, 1500]
