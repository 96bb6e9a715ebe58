"""Input that can be read in two ways: a key that JSON has twice, and identifiers that only look the same."""

import pytest

from actors import Command, execute
from orders import messages as m
from orders.models import Order, Stock, spelling
from orders.services.audit import audit
from orders.text import tidy
from tests.orders.admin.staff import ORDERS, Staff, text, values
from tests.orders.cast import ORDER_BODY, line, paid, place, send, set_stock, stock
from tests.orders.files.desk import HEADER, lines, load, table, verdicts

PLAIN = "CAFÉ 12-1"
ALIKE = [
    "CAFE\u0301 12-1",
    "CAFÉ\u00a012-1",
    "CAFÉ\u202f12\u20111",
    "CAFÉ 12-1\u200b",
    "\ufeffCA\u00adFÉ 1\u200d2-1\u00a0",
    "\u202aCAFE\u2060\u0301 12-1\u202c",
    "ＣＡＦÉ\u3000１２－１",
]
odd_spelling = pytest.mark.parametrize("alike", ["CAFE\u0301\u00a012-1\u200b"], ids=ascii)


@pytest.mark.parametrize(
    ("path", "body", "key"),
    [
        ("{id}/refund/", rb'{"reason": "Why", "amount": 1, "amount": 900}', "amount"),
        ("{id}/refund/", rb'{"reason": "Why", "amount": 1, "\u0061mount": 900}', "amount"),
        ("{id}/refund/", rb'{"reason": "Why", "lines": [{"id": 1, "quantity": 1, "quantity": 3}]}', "quantity"),
        ("batch/", rb'{"commands": [{"order": 1, "command": "ship", "command": "deliver"}]}', "command"),
        ("batch/", rb'{"commands": [], "commands": []}', "commands"),
        ("", rb'{"reference": "2", "metadata": {"\ud83c\udf81/": 1, "' + '🎁\\/": 2}}'.encode(), "🎁/"),
    ],
)
def test_a_key_that_comes_twice_is_named_and_nothing_happens(api, path, body, key):
    order = paid()
    response = api.post(f"orders/{path.format(id=order.id)}", body)
    assert (response.status_code, list(response.json()["errors"])) == (400, [key])
    assert (send(order).version, Order.objects.count()) == (1, 1)


@pytest.mark.parametrize("column", ["payments", "metadata", "line_metadata"])
def test_a_key_that_comes_twice_in_a_cell_refuses_the_order(shop, column):
    twice = '{"amount": "1", "amount": "9"}'
    row = {"reference": "1", "currency": "EUR", "quantity": 1, "unit_price": "9.00"}
    (result,) = load("orders", table([row | {column: f"[{twice}]" if column == "payments" else twice}]))
    assert (result.verdict, "amount: It is given more than once" in result.message) == ("refused", True)


def test_a_key_may_come_again_in_another_object_or_as_text(api):
    more = {"name": '"name": 1, "name": 2', "metadata": {"name": "x"}, "lines": ORDER_BODY["lines"] * 2}
    assert api.post("orders/", ORDER_BODY | more).status_code == 201


@pytest.mark.parametrize(
    "kept", ["می\u200cخواهم", "क्\u200dष", "👩\u200d🔬", "❤\ufe0f\u200d🔥", "m²-½", "a b"], ids=ascii
)
def test_what_changes_the_look_of_an_identifier_stays(kept):
    assert tidy(kept) == kept


def test_spellings_that_look_alike_become_one():
    assert set(map(tidy, ALIKE)) == {PLAIN}


def test_names_are_kept_as_they_came(api):
    name = "Rene\u0301e\u00a0👩\u200d🔬 \u200f"
    body = ORDER_BODY | {"name": name, "lines": [{"name": name, "quantity": 1, "unit_price": 1}]}
    order = api.post("orders/", body).json()
    assert order["name"] == order["lines"][0]["name"] == name


@odd_spelling
def test_one_order_through_the_api(api, alike):
    order = api.post("orders/", ORDER_BODY | {"reference": alike}).json()
    assert order["reference"] == PLAIN
    for again in PLAIN, alike:
        assert api.post("orders/", ORDER_BODY | {"reference": again}).json()["code"] == "DUPLICATE_REFERENCE"
        batch = api.post("orders/batch/", {"commands": [ORDER_BODY | {"command": "create", "reference": again}]})
        assert batch.json()["results"][0]["code"] == "DUPLICATE_REFERENCE"
        for filter in "reference", "q":
            assert api.get(f"orders/?{filter}={again}").json()["results"] == [order]
    cancelled = send(place(), m.Cancel("Unwanted"))
    assert api.command(cancelled, "reorder", {"reference": alike}).json()["code"] == "DUPLICATE_REFERENCE"
    assert api.post("customers/erase/", {"reference": alike}).json() == {"orders": 1}


@odd_spelling
def test_one_payment(api, alike):
    order = place()
    for reference in alike, PLAIN, alike:
        api.command(order, "record_payment", {"amount": 500, "method": "transfer", "reference": reference})
    assert api.command(order, "pay", {"amount": 1000, "payment_id": alike}).json()["code"] == "DUPLICATE_REFERENCE"
    assert [(payment.reference, payment.amount) for payment in send(order).payments] == [(PLAIN, 500)]
    assert [found["id"] for found in api.get(f"orders/?q={alike}").json()["results"]] == [order.id]


@odd_spelling
def test_one_stock(api, alike):
    api.call("PUT", f"stock/{alike}/", {"on_hand": 5})
    api.call("PATCH", f"stock/{PLAIN}/", {"delta": 2})
    paid(line(alike, 3))
    assert api.get(f"stock/{alike}/").json() == {"on_hand": 7, "reserved": 3}
    assert list(Stock.objects.values_list("key", flat=True)) == [PLAIN]


def test_an_identifier_that_shows_as_nothing_is_refused(api):
    payment = {"amount": 1, "method": "cash", "reference": "\u200b"}
    for field, response in [
        ("reference", api.post("orders/", ORDER_BODY | {"reference": "\u200b"})),
        ("reference", api.command(place(), "record_payment", payment)),
        ("sku", api.call("PUT", "stock/\u200b/", {"on_hand": 1})),
    ]:
        assert (response.status_code, list(response.json()["errors"])) == (400, [field])


@pytest.mark.parametrize(("tracked", "typed"), [("MUG", "mug"), ("Чашка", "ЧАШКА"), ("FUSS-É", "fuß-e\u0301")])
def test_a_sku_in_another_case_is_the_tracked_one_and_cannot_be_tracked_beside_it(api, other_shop, tracked, typed):
    set_stock(tracked, 5)
    assert paid(line(typed, 2)).lines[0].sku == tracked
    assert api.get(f"stock/{typed}/").json() == {"on_hand": 5, "reserved": 2}
    refused = api.call("PUT", f"stock/{typed}/", {"on_hand": 9})
    assert (refused.status_code, tracked in refused.json()["detail"]) == (400, True)
    assert (Stock.objects.count(), stock(tracked), list(audit())) == (1, (5, 2), [])
    assert place(line(typed), shop=other_shop.slug).lines[0].sku == tidy(typed)


def test_a_count_of_nothing_can_be_set_twice(shop):
    set_stock("MUG", 0)
    set_stock("MUG", 0)
    assert place(line("mug")).lines[0].sku == "MUG"


@odd_spelling
def test_files_find_the_same_order_stock_and_payment(shop, alike):
    assert verdicts(load("stock", lines("sku,on_hand", f"{alike},5", "MUG,1", "mug,2"))) == ["done", "done", "refused"]
    for reference, verdict in (alike, "done"), (PLAIN, "unchanged"), (alike, "unchanged"):
        assert verdicts(load("orders", lines(HEADER, f"{reference},EUR,{alike.lower()},2,10.00"))) == [verdict]
    for id, verdict in (alike, "done"), (PLAIN, "unchanged"):
        statement = lines("transaction id,date,amount,currency,reference", f"{id},2026-01-05,20.00,EUR,{alike}")
        assert verdicts(load("payments", statement)) == [verdict]
    assert verdicts(load("tracking", lines("order,tracking,sku", f"{alike},T1,{alike.lower()}"))) == ["done"]
    order = Order.objects.get()
    assert (order.key, order.status, order.paid, stock(PLAIN)) == (PLAIN, "SHIPPED", 2000, (3, 0))


def test_the_back_office_makes_no_twin(shop):
    manager, order = Staff("manager", shop), place(reference=PLAIN)
    set_stock(PLAIN, 5)
    assert manager.get(ORDERS, {"q": ALIKE[0]})["Location"] == f"{ORDERS}{order.id}/change/"
    for reference in ALIKE[:2]:
        manager.do(order, "record_payment", amount="5.00", method="transfer", reference=reference)
    assert order.paid == 500
    track = "/admin/orders/stock/add/"
    answer = manager.post(track, values(manager.get(track)) | {"sku": ALIKE[0].lower(), "on_hand": "1"})
    assert f"The shop tracks it as {PLAIN}" in text(answer)
    typed = {"reference": ALIKE[1], "currency": "EUR", "lines.0.quantity": "1", "lines.0.unit_price": "1.00"}
    answer = manager.post(f"{ORDERS}add/", values(manager.get(f"{ORDERS}add/")) | typed)
    assert "already has an order" in text(answer)


def test_a_batch_of_new_orders_looks_its_spellings_up_once(shop, monkeypatch):
    set_stock("MUG", 5)
    asked, query = [], spelling.query
    monkeypatch.setattr(spelling, "query", lambda call: asked.append(call) or query(call))
    orders = [m.Create(currency="EUR", lines=[line("mug"), line(f"POT-{n}")]) for n in range(20)]
    execute([Command(Order, order, tenant=shop.slug, key=str(n)) for n, order in enumerate(orders)])
    assert (len(asked), {order.lines[0].sku for order in Order.objects.all()}) == (1, {"MUG"})
