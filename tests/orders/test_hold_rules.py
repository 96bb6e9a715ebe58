import pytest
from django.db import transaction

from actors import Command, execute
from actors.models import FeedEvent
from actors.write import access
from orders import facts
from orders import messages as m
from orders.models import HoldRule, Order, SettingChange
from orders.refusals import OnHold
from orders.services.audit import audit
from orders.services.configuration import configure
from tests.orders.admin.staff import ORDERS, Staff, text, values
from tests.orders.cast import ORDER_BODY, SHOP, events_of, line, paid, place, send, units
from tests.orders.files import desk
from tests.orders.test_docs import blocks

pytestmark = pytest.mark.usefixtures("shop")

PAGES = "/admin/orders/holdrule/"


def rule(conditions, reason="Look"):
    configure(SHOP, f'[[hold_rules]]\nreason = "{reason}"\n{conditions}')


def reasons(order):
    return [hold.reason for hold in order.open_holds]


def to(country):
    return m.Address(line1="1 Main St", country=country)


def released(order):
    return send(order, *(m.Release(hold.id) for hold in order.open_holds))


def with_quantity(order, quantity):
    return send(order, m.EditLines([m.NewQuantity(order.lines[0].id, quantity)]))


@pytest.mark.parametrize(
    ("conditions", "held", "free"),
    [
        ("total_above = 1500", [{"shipping": 1}, {"shipping": 1, "currency": "JPY"}], [{}]),
        ('total_above = 0\ncurrency = "usd"', [{"currency": "usd"}], [{}]),
        (
            'countries = ["uk", "United States"]',
            [{"shipping_address": to(name)} for name in ("GB", "UK", "usa", "Untied States")]
            + [{"shipping_address": None, "billing_address": to("us")}],
            [{}, {"billing_address": to("US")}, {"shipping_address": None}],
        ),
        (
            'countries_except = "DE"',
            [{"shipping_address": to("FR")}, {"shipping_address": None}],
            [{"shipping_address": to("Deutschland")}],
        ),
        ('payment_methods = ["Invoice"]', [{"payment_method": "invoice"}], [{}]),
        ('skus = ["gin,70", "rum"]', [{"lines": [line(), line("GIN,70")]}], [{}, {"lines": [line("GIN")]}]),
        (
            'metadata = { Risk = ["high", 9], gift = true }',
            [{"metadata": {"risk": "HIGH", "gift": True}}, {"metadata": {"risk": "9", "gift": "true"}}],
            [{}, {"metadata": {"risk": "high"}}, {"metadata": {"risk": "low", "gift": True}}],
        ),
        ('total_above = 1500\nskus = ["MUG"]', [{"shipping": 1}], [{}, {"lines": [line("CUP", 9)]}]),
    ],
)
def test_a_rule_holds_the_orders_that_meet_all_of_it(conditions, held, free):
    rule(conditions)
    found = [reasons(place(*fields.pop("lines", []), **fields)) for fields in map(dict, held + free)]
    assert found == [["Look"]] * len(held) + [[]] * len(free)


def test_the_manuals_rules_hold_from_the_first_version_and_only_in_their_shop(api, other_shop):
    configure(SHOP, blocks("rules.md", "toml")[0])
    body = ORDER_BODY | {"shipping": 50000, "payment_method": "invoice"}
    answer = api.post("orders/", body).json()
    assert (answer["version"], [(hold["kind"], hold["reason"]) for hold in answer["holds"]]) == (
        0,
        [("rule", "Large order"), ("rule", "Invoice abroad")],
    )
    order = Order.objects.get()
    assert events_of(order) == ["created", "held", "held"]
    assert set(FeedEvent.objects.values_list("version", flat=True)) == {0}
    with pytest.raises(OnHold):
        send(order, m.Accept(), m.Ship())
    assert send(released(send(order)), m.Ship()).status == "SHIPPED"
    assert reasons(place(shop="rival", shipping=50000)) == []
    assert list(audit()) == []


def test_a_released_hold_comes_back_only_for_more_than_was_released():
    rule("total_above = 2000")
    order = place()
    assert reasons(with_quantity(order, 5)) == ["Look"]
    assert reasons(with_quantity(order, 8)) == ["Look"]
    released(order)
    send(order, m.EditAddress(to("FR")))
    assert [reasons(with_quantity(order, count)) for count in (1, 6, 8, 9, 1)] == [[], [], [], ["Look"], ["Look"]]


def test_another_country_or_a_further_product_is_a_new_fact():
    rule('countries_except = ["DE"]')
    order = released(place(shipping_address=to("FR")))
    assert [reasons(send(order, m.EditAddress(to(name)))) for name in ("DE", "France", "IT")] == [[], [], ["Look"]]
    rule('skus = ["GIN", "RUM"]', "Age")
    order = released(place(line("GIN")))
    assert reasons(send(order, m.EditLines([], add=[line()]))) == []
    swap = m.EditLines([m.NewQuantity(order.lines[0].id, 0)], add=[line("rum")])
    assert reasons(send(order, swap)) == ["Age"]


def test_an_order_with_nothing_to_ship_waits_for_its_release():
    rule("total_above = 0")
    order = place(line(requires_shipping=False))
    assert send(order, facts.PaymentConfirmed("stripe", ["pi_1"], 1500, "EUR")).status == "PAID"
    assert released(order).status == "DELIVERED"


def test_an_edit_that_leaves_nothing_to_ship_does_not_slip_past_a_rule():
    rule('skus = ["VOUCHER"]')
    order = paid()
    send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 0)], add=[line("VOUCHER", requires_shipping=False)]))
    assert (order.status, reasons(order)) == ("PAID", ["Look"])


def test_a_reorder_is_judged_anew_and_a_shipped_order_no_more():
    shipped = send(paid(), m.Ship())
    rule("total_above = 0")
    send(released(place()), m.Cancel("No"), m.Reorder("again"))
    assert reasons(Order.objects.get(key="again")) == ["Look"]
    assert reasons(send(shipped, m.EditAddress(name="Ann"))) == []


def test_a_batch_a_phone_order_and_an_exchange_are_held_too(api, shop):
    original, staff = send(paid(reference="old"), m.Ship()), Staff("support", shop)
    rule('skus = ["GIN"]')
    gin = {"sku": "GIN", "quantity": 1, "unit_price": 500}
    api.post("orders/batch/", {"commands": [ORDER_BODY | {"command": "create", "lines": [gin]}]})
    typed = {f"lines.0.{name}": value for name, value in gin.items()} | {"reference": "phone"}
    staff.confirm(f"{ORDERS}add/", values(staff.get(f"{ORDERS}add/")) | typed)
    send(original, m.ReceiveReturn(), m.Exchange(lines=units(original, 1), items=[line("GIN", 1)], reference="new"))
    found = {order.key: reasons(order) for order in Order.objects.all()}
    assert found == {"old": [], "1001": ["Look"], "phone": ["Look"], "new": ["Look"]}


def test_a_file_holds_only_open_orders_and_none_that_were_released_before(other_shop):
    rule("total_above = 0")
    states = "NEW", "PAID", "SHIPPED", "DELIVERED", "CANCELLED"
    desk.load("orders", desk.lines(f"{desk.HEADER},status", *(f"{state},EUR,MUG,1,5,{state}" for state in states)))
    assert [reasons(desk.order(state)) for state in states] == [["Look"], ["Look"], [], [], []]
    released(desk.order("PAID"))
    configure("rival", '[[hold_rules]]\nreason = "Look"\ntotal_above = 0')
    desk.load("orders", desk.exported(), shop="rival")
    assert desk.exported("rival") == desk.exported()


def test_rules_cost_a_batch_one_query_and_a_shop_without_them_none(monkeypatch):
    def queries(name):
        made, run = [], access.Access.run
        create = m.Create(currency="EUR", lines=[line()])
        with monkeypatch.context() as patch, transaction.atomic():
            patch.setattr(access.Access, "run", lambda *args, **kwargs: made.append(1) or run(*args, **kwargs))
            execute([Command(Order, create, tenant=SHOP, key=f"{name}{at}") for at in range(5)])
        return len(made)

    without = queries("a")
    rule("total_above = 0")
    assert (without, queries("b")) == (1, 2)
    assert [reasons(order) for order in Order.objects.order_by("key")] == [[]] * 5 + [["Look"]] * 5


def test_a_file_replaces_the_last_files_rules_and_leaves_those_of_staff(shop):
    shop.hold_rules.create(reason="By staff", skus="GIN")
    manual = blocks("rules.md", "toml")[0]
    configure(SHOP, manual)
    before = list(HoldRule.objects.order_by("id").values()), SettingChange.objects.count()
    for again in manual, 'name = "Acme"':
        configure(SHOP, again)
        assert (list(HoldRule.objects.order_by("id").values()), SettingChange.objects.count()) == before
    rule('skus = ["RUM"]', "Large order")
    kept = HoldRule.objects.order_by("id").values_list("reason", "total_above", "skus")
    assert list(kept) == [("By staff", None, "GIN"), ("Large order", None, "RUM")]
    configure(SHOP, "hold_rules = []")
    assert list(kept.all()) == [("By staff", None, "GIN")]
    assert SettingChange.objects.filter(action="deleted").count() == 3


@pytest.mark.parametrize(
    ("conditions", "cause"),
    [
        ("", r"hold_rules\[0\]: A rule needs a condition"),
        ("skus = []", "needs a condition"),
        ("total_above = 500.00", r"hold_rules\[0\].total_above"),
        ("total_above = -1", "total_above"),
        ("total_abov = 1", "unknown field `total_abov`"),
        ('currency = "EUO"', "EUO is not"),
        ('countries = ["XY"]', "'XY' is not a country"),
        ('countries_except = ["EU"]', "'EU' is not a country"),
        ('payment_methods = ["paypal"]', "The shop has no paypal"),
        ("metadata = { risk = [] }", "a key and its value"),
        ('metadata = { "a=b" = 1 }', "cannot have ="),
        ('skus = ["a\\u0000"]', "Null characters"),
    ],
)
def test_a_faulty_rule_is_named(conditions, cause):
    with pytest.raises(ValueError, match=cause):
        rule(conditions)


def test_a_manager_sets_a_rule_in_major_units(shop):
    manager = Staff("manager", shop)

    def save(page, **typed):
        return manager.post(PAGES + page, values(manager.get(PAGES + page)) | typed, follow=True)

    assert "Above 20.00; to de, fr" in text(save("add/", reason="Large", total_above="20", countries="de, fr"))
    assert (reasons(place(shipping=501)), reasons(place(shipping=500, currency="JPY"))) == (["Large"], [])
    page = f"{HoldRule.objects.get().id}/change/"
    save(page, skus="MUG\r\nCUP")
    assert (HoldRule.objects.get().total_above, HoldRule.objects.get().loose_skus) == (2000, {"mug", "cup"})
    assert "The shop has orders in JPY" in text(save(page, total_above="30"))
    save(page, total_above="3000", currency="jpy")
    assert HoldRule.objects.values_list("total_above", "currency").get() == (3000, "JPY")
    assert "needs a condition" in text(save("add/", reason="Everything"))
    assert Staff("support", shop).get(PAGES).status_code == 403
