"""The page of a credit that waits."""

import re
from html import unescape

import pytest
from django.db import connection

from actors.models import OutboxJob
from orders import messages
from orders.models import LoadedStatement, Payment, Share, UnmatchedPayment
from orders.services import erasure
from orders.services.audit import audit
from tests.orders.admin.staff import Staff, text
from tests.orders.cast import SHOP, in_state, line, place, send
from tests.orders.files.desk import load, table

QUEUE = "/admin/orders/unmatchedpayment/"


@pytest.fixture
def finance(shop):
    yield Staff("finance", shop)
    assert list(audit()) == []


def credit(amount="15.00", purpose="Thank you", payer="Ada Example"):
    row = {"date": "2024-03-01", "payer": payer, "purpose": purpose, "amount": amount, "currency": "EUR"}
    load("payments", table([row]))
    return f"{QUEUE}{UnmatchedPayment.objects.latest('id').id}/change/"


def hidden(response):
    form = {}
    for name, value in re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', response.text):
        form.setdefault(name, []).append(unescape(value))
    return form


def confirm(staff, page, form):
    return staff.post(page, hidden(staff.post(page, form)), follow=True)


def standing():
    payment = UnmatchedPayment.objects.get()
    return payment.status, payment.waiting, payment.payer


def test_likely_orders_are_ranked_by_reference_amount_and_name(finance, other_shop):
    stranger = {"name": "Bo Other", "email": "bo@example.org", "shipping_address": None}
    place(line(quantity=4), reference="both", **stranger | {"name": "Jörg Müller"})
    place(line(quantity=1), reference="name", **stranger | {"name": "Jörg Müller"})
    place(line(quantity=4), reference="amount", **stranger)
    place(line(quantity=1), reference="1201", **stranger)
    place(line(quantity=1), reference="neither", **stranger)
    place(line(quantity=4), reference="dollars", currency="USD", **stranger)
    place(line(quantity=4), reference="elsewhere", shop=other_shop.slug, **stranger)
    rows = finance.get(credit("20.00", "Lake Road 1, 1201 Town", "MUELLER, JOERG")).context["rows"]
    assert [row["likely"].order.key for row in rows] == ["both", "name", "amount", "1201"]


def test_one_transfer_is_split_over_two_orders_once(finance):
    first, second = place(reference="1001"), place(line(quantity=4), reference="1002")
    page = credit("35.00", "Orders 1001 and 1002")
    asked = finance.post(page, {"order": ["1001", "#1002"]})
    assert "EUR 15.00" in text(asked) and "EUR 20.00" in text(asked) and "e-mails the customer" in text(asked)
    assert not Payment.objects.exists()
    finance.post(page, hidden(asked))
    assert "nothing was done" in text(finance.post(page, hidden(asked)))
    assert [(send(one).status, one.paid, one.refunded) for one in (first, second)] == [
        ("PAID", 1500, 0),
        ("PAID", 2000, 0),
    ]
    assert standing() == ("assigned", 0, "Ada Example")


def test_without_an_amount_an_order_gets_what_it_has_due_and_the_rest_waits(finance):
    made = place(reference="1001")
    confirm(finance, credit("20.00"), {"order": "1001"})
    assert (send(made).paid, made.refunded, standing()) == (1500, 0, ("open", 500, "Ada Example"))


def test_a_part_is_booked_and_the_rest_dismissed_and_both_are_undone(finance):
    made, page = place(reference="1001"), credit("20.00")
    assert "EUR 8.00 waits" in text(confirm(finance, page, {f"amount.{made.id}": "12,00"}))
    assert "Say why" in text(finance.post(page, {"dismiss": "1", "note": " "}))
    assert "Thank you" not in text(finance.post(page, {"dismiss": "1", "note": "A tip"}, follow=True))
    booked, dismissed = Share.objects.order_by("id")
    finance.post(page, {"undo": dismissed.id})
    assert standing() == ("open", 800, "Ada Example")
    assert "voids the payment of EUR 12.00" in text(finance.post(page, {"undo": booked.id}))
    assert send(made).paid == 1200
    confirm(finance, page, {"undo": booked.id})
    assert (send(made).paid, standing()) == (0, ("open", 2000, "Ada Example"))


@pytest.mark.parametrize(
    "form, said",
    [
        ({"order": "999"}, "no order with this reference"),
        ({"order": ""}, "Tick the orders"),
        ({"order": "1001", "amount": "15.01"}, "only EUR 15.00 waits"),
        ({"order": "1001", "amount": "-1"}, "above zero"),
        ({"order": "1001", "amount": "lots"}, "not a number"),
        ({"recorded": "x"}, "no such payment"),
    ],
)
def test_what_cannot_be_done_is_named(finance, form, said):
    made = place(reference="1001")
    assert said in text(finance.post(credit(), form | {f"amount.{made.id}": form.get("amount", "")}))
    assert standing()[0] == "open"


def test_booking_on_a_paid_order_says_first_what_is_refunded_and_mailed(finance):
    made, page = place(reference="1001"), credit()
    asked = finance.post(page, {"order": "1001"})
    assert "refund" not in text(asked)
    send(made, messages.Pay(1500))
    asked = finance.post(page, hidden(asked))
    assert "refunds EUR 15.00" in text(asked) and "e-mails the customer (refund)" in text(asked)
    assert send(made).refunded == 0
    finance.post(page, hidden(asked))
    assert send(made).refunded == 1500


def test_staff_confirm_that_it_is_the_transfer_that_they_recorded(finance):
    made = send(place(reference="1001"), messages.RecordPayment(1500, "transfer", "seen in the bank"))
    page, jobs, version = credit(purpose="Order 1001"), OutboxJob.objects.count(), made.version
    assert f'name="recorded" value="{made.payments[0].id}"' in finance.get(page).text
    finance.post(page, {"recorded": made.payments[0].id})
    assert standing()[0] == "assigned"
    finance.post(page, {"undo": Share.objects.get().id})
    assert (standing()[0], send(made).version, OutboxJob.objects.count()) == ("open", version, jobs)
    finance.post(page, {"recorded": made.payments[0].id})
    assert "another credit accounts" in text(finance.post(credit(payer="Bo"), {"recorded": made.payments[0].id}))


def test_another_shops_payment_cannot_be_named(finance, other_shop):
    theirs = in_state("PAID", shop=other_shop.slug)
    assert "no such payment" in text(finance.post(credit(), {"recorded": theirs.payments[0].id}))


def test_a_void_puts_it_back_with_its_payer_and_it_can_be_booked_there_again(finance):
    made = place(reference="1001")
    page = credit(purpose="Order 1001")
    send(made, messages.VoidPayment(send(made).payments[0].id, "The wrong order"))
    assert standing() == ("open", 1500, "Ada Example") and "Ada Example" in text(finance.get(QUEUE))
    confirm(finance, page, {"order": "1001"})
    assert (send(made).paid, standing()[0]) == (1500, "assigned")


def test_erasure_reaches_a_booked_credit_under_any_name_and_loading_again_does_not_undo_it(finance):
    place(reference="1001")
    page = credit("20.00", "For my niece, Elm Street 5", "Cy Uncle")
    confirm(finance, page, {"order": "1001"})
    erasure.erase_customer(SHOP, "ada@example.com")
    credit("20.00", "For my niece, Elm Street 5", "Cy Uncle")
    assert list(UnmatchedPayment.objects.values_list("payer", "purpose", "amount")) == [("", "", 2000)]


UNEQUAL = "what is booked, waiting and dismissed of it does not add up to its"
DAMAGES = [
    (
        "update orders_unmatchedpayment set amount = amount + 1 where status = 'open'",
        f"The statement: {UNEQUAL} credits",
    ),
    ("delete from orders_statementcredit", f"The statement: {UNEQUAL} credits"),
    (
        "update orders_unmatchedpayment set status = 'dismissed' where status = 'open'",
        f"The statement: {UNEQUAL} credits",
    ),
    ("update orders_share set payment_id = 0", f"The statement: {UNEQUAL} credits"),
    ("update orders_unmatchedpayment set status = 'open'", f"The credit: {UNEQUAL} amount"),
    (
        "update orders_share set amount = amount + 1",
        "orders.Order: statements account for more than one of its payments",
    ),
]


@pytest.mark.parametrize(("damage", "finding"), DAMAGES)
def test_the_audit_notices_a_statement_that_does_not_add_up(shop, damage, finding):
    place(reference="1001")
    load("payments", "reference,amount\n1001,15\nnone,3\n")
    assert LoadedStatement.objects.get().totals == {"EUR": 1800} and list(audit()) == []
    with connection.cursor() as cursor:
        cursor.execute(damage)
    subject, fault = finding.split(": ")
    assert any(line.startswith(subject) and fault in line for line in audit())
