"""Asking for a return on the customer's page, and following it there."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from actors import Refused
from orders import messages as m
from orders.extending import check
from orders.models import Order, Shop
from orders.public import return_requests
from orders.rules import additions
from orders.rules.importing.past import Import, PastParcel
from orders.services.configuration import configure
from tests.orders.admin.staff import text, values
from tests.orders.cast import SHOP, in_state, line, paid, send
from tests.orders.test_customer_page import link, page

pytestmark = pytest.mark.usefixtures("shop")

FAULTY = "It is damaged or faulty"


def form_on(response):
    return values(SimpleNamespace(text="<main" + response.text.partition('<section id="return">')[2]))


def filled(order, quantity=2, reason=FAULTY, **typed):
    first = order.lines[0].id
    return form_on(Client().get(link(order))) | {f"quantity.{first}": quantity, f"reason.{first}": reason} | typed


def post(order, form):
    """As from a page that sends no referrer."""
    return Client(enforce_csrf_checks=True, headers={"origin": "null"}).post(link(order), form, follow=True)


def test_a_request_is_taken_and_followed_to_its_new_order():
    order = send(paid(line(), line("POT", 1)), m.Ship(), m.Deliver())
    said = text(post(order, filled(order, wish="exchange", note="Blue ones")))
    assert "We have your request" in said
    assert "Up to 1" in said.partition("Mug")[2]
    (asked,) = send(order).returns
    assert (asked.wish, asked.note, [(each.quantity, each.reason) for each in asked.lines]) == (
        "exchange",
        "Blue ones",
        [(2, FAULTY)],
    )
    assert (Order.history.filter(id=order.id).latest("version").history_by, order.refunded) == ("the customer", 0)
    send(order, m.ApproveReturn(asked.id, "Send it to Dock 4."))
    assert "Approved: please send it back" in page(order) and "Send it to Dock 4." in page(order)
    send(order, m.ReceiveItems(asked.id, [m.ArrivedUnits(order.lines[0].id, 2)]))
    assert f"({FAULTY}; 2 received)" in page(order)
    send(order, m.Exchange(return_id=asked.id, items=[line("BLUE", 1)], fee=100, reference="new", reason="secret"))
    new, answer = Order.objects.get(key="new"), Client().get(link(order))
    assert link(new) in answer.text and "secret" not in answer.text
    for words in "a fee of EUR 1.00", "Refund on its wayEUR 4.00", "Moved to another orderEUR 5.00":
        assert words in text(answer)
    assert "Dock 4" not in answer.text and "Moved from an earlier orderEUR 5.00" in page(new)
    send(new, m.EditAddress(email="other@example.com"))
    assert f"/order/{new.id}." not in Client().get(link(order)).text


def test_a_request_can_be_withdrawn_until_it_has_been_acted_on():
    order, other = in_state("DELIVERED"), in_state("DELIVERED")
    for each in order, order, other:
        assert "Withdraw this request" in text(post(each, filled(each, 1)))
    mistaken, replaced, strangers = *send(order).returns, *send(other).returns
    send(order, m.Replace(return_id=replaced.id, missing="advance"))
    for id in mistaken.id, mistaken.id, replaced.id, strangers.id, "x":
        assert post(order, {"withdraw": id}).status_code == 200
    assert [(one.status, one.awaited) for one in [*send(order).returns, *send(other).returns]] == [
        ("withdrawn", 0),
        ("approved", 1),
        ("requested", 1),
    ]
    assert "Withdraw this request" not in page(order)


def test_what_staff_typed_into_a_request_stays_with_them():
    order = in_state("DELIVERED")
    send(order, m.RequestReturn([m.UnitsToReturn(order.lines[0].id, 1, "secret")], note="secret"))
    assert "We have your request" in page(order) and "secret" not in page(order)


@pytest.mark.django_db(transaction=True)
def test_a_double_click_asks_once():
    order = in_state("DELIVERED")
    form = filled(order, 1)

    def click(_):
        try:
            return post(order, form).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(click, range(4))) == [200] * 4
    assert len(send(order).returns) == 1
    changed = post(order, form | {"note": "And another"})
    assert ("sent this form before" in text(changed), len(send(order).returns)) == (True, 1)
    assert (post(order, form_on(changed)).status_code, len(send(order).returns)) == (200, 2)


def test_a_faulty_form_says_why_and_keeps_what_was_typed():
    order = in_state("DELIVERED")
    for typed, cause in [
        ({"quantity": "", "reason": ""}, "how many of an item"),
        ({"quantity": "0"}, "how many of Mug"),
        ({"quantity": "1.5"}, "a whole number for Mug"),
        ({"quantity": "-1"}, "a whole number for Mug"),
        ({"quantity": "4"}, "more than is left"),
        ({"reason": ""}, "a reason for Mug"),
        ({"wish": "exchange", "note": ""}, "what you would like instead"),
        ({"wish": "gold"}, "Wish: Select a valid choice"),
        ({"note": "\0"}, "Note: Null characters"),
        ({"token": "x"}, "send the form again"),
    ]:
        form = filled(order, **{"note": "<Sorry>"} | typed)
        answer = post(order, form)
        assert (answer.status_code, cause in text(answer)) == (400, True), typed
        kept = {name: str(value) for name, value in form.items() if name not in ("token", "wish")}
        assert kept.items() <= form_on(answer).items()
    assert not send(order).returns


@pytest.mark.parametrize(
    ("window", "shipped", "delivered", "taken"),
    [(14, 40, 14, True), (14, 40, 15, False), (14, 21, None, True), (14, 22, None, False), (0, 0, 0, False)],
)
def test_the_window_counts_whole_days_from_delivery(window, shipped, delivered, taken):
    def ago(days):
        return None if days is None else timezone.now() - timedelta(days=days)

    parcel = PastParcel(shipped_at=ago(shipped), delivered_at=ago(delivered))
    status = "SHIPPED" if delivered is None else "DELIVERED"
    Order.ref("1", tenant=SHOP).ask(Import(currency="EUR", lines=[line()], status=status, parcels=[parcel]))
    order = Order.objects.get()
    configure(SHOP, "return_window_days = 100")
    form = filled(order)
    configure(SHOP, f"return_window_days = {window}")
    assert ("Ask for a return" in page(order)) == taken
    post(order, form)
    assert len(send(order).returns) == taken


def test_a_shop_from_before_the_page_takes_no_requests():
    with connection.cursor() as cursor:
        cursor.execute("update orders_shop set return_window_days = default")
    assert (Shop.objects.get().return_window_days, "return" in page(in_state("DELIVERED"))) == (0, False)


def test_an_order_takes_only_so_many_and_an_apps_reasons_are_not_told(monkeypatch):
    monkeypatch.setattr(return_requests, "MOST_RETURNS", 1)
    monkeypatch.setattr(additions, "added", additions.Added())
    order, other = in_state("DELIVERED"), in_state("DELIVERED")
    forms = [filled(order, 1) for _ in range(2)]
    assert [post(order, form).status_code for form in forms] == [200, 400]

    @check(m.RequestReturn)
    def refuse(order, command):
        raise Refused("secret")

    said = text(post(other, filled(other)))
    assert "Please write to us" in said and "secret" not in said


def test_a_fee_over_two_tax_rates_is_shown_as_one():
    book, lamp = line("BOOK", 1, 10000, tax=700, tax_rate="7"), line("LAMP", 1, 10000, tax=1900, tax_rate="19")
    order = send(paid(book, lamp), m.Ship(), m.Deliver())
    send(order, m.RequestReturn([m.UnitsToReturn(one.id, 1, FAULTY) for one in order.lines]), m.ReceiveReturn())
    # 2.26 is a hundredth of the goods: 1.00 with 7% and 1.00 with 19%.
    said = page(send(order, m.RefundReturn(order.returns[0].id, fee=226)))
    assert (said.count("Return fee"), "a fee of EUR 2.26" in said) == (1, True)
    assert "EUR 2.00" in said.partition("Return fee")[2].partition("Items")[0]
