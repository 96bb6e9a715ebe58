"""The forms that credit, explain, edit and place whole orders, and who may use them."""

from datetime import UTC, datetime

from django.contrib.auth.models import Group

from orders import messages
from orders.admin.commands import sharing
from orders.models import Order
from tests.orders.admin.staff import ORDERS, text, values
from tests.orders.cast import paid, place, refunded_elsewhere, send, whole


def test_a_payment_is_asked_for_last_and_only_if_there_is_a_choice(manager):
    assert "payment" not in manager.form(paid(), "refund")
    order = send(place(), messages.RecordPayment(1000, "card", "c1"), messages.RecordPayment(500, "gift_card", "g1"))
    send(order, messages.Refund("Late", 100))
    fields = manager.get(f"{ORDERS}{order.id}/do/refund/").context["form"].fields
    assert list(fields)[-1] == "payment"
    assert [said for _, said in fields["payment"].choices] == [
        "The newest payment first",
        "EUR 4.00 left of gift card g1",
        "EUR 10.00 left of card c1",
    ]
    manager.do(order, "refund", amount="3", reason="Late", payment=order.payments[0].id)
    assert (order.refunds[-1].payment, order.refunds[-1].amount) == (order.payments[0].id, 300)
    assert not [
        cls for cls in sharing.possible().values() for each in sharing.shared_inputs(cls) if each.name == "payment"
    ]


def test_a_return_refunds_the_shipping_if_there_is_any(manager):
    assert "The shipping" not in text(manager.get(f"{ORDERS}{paid().id}/do/receive_return/"))
    order = send(whole(), messages.Pay(21410), messages.Ship())
    assert "The shipping, EUR 11.90" in text(manager.get(f"{ORDERS}{order.id}/do/receive_return/"))
    manager.do(order, "receive_return", refund="on", shipping="on", **{f"lines.{order.lines[0].id}": "1"})
    assert order.refunded == 10700 + 1190


def test_an_outside_refund_is_explained_from_beside_it_or_its_hold(manager):
    order = send(refunded_elsewhere(whole(), 4760), messages.Refund("Ours", 100))
    outside, page = order.refunds[0], manager.order(order).text
    assert page.count("/do/explain_refund/") == 2
    assert f"explain_refund/?version={order.version}&amp;refund={outside.id}" in page
    form = manager.get(f"{ORDERS}{order.id}/do/explain_refund/").context["form"]
    assert [id for id, _ in form.fields["refund"].choices if id] == [outside.id]
    assert "counts EUR 47.60 of it as goodwill" in manager.preview(order, "explain_refund", purpose="goodwill")
    manager.do(order, "explain_refund", **{f"lines.{order.lines[1].id}": "1"})
    assert (order.lines[1].cancelled, order.refunded, order.open_holds) == (1, 4860, [])


def test_an_edit_may_give_a_line_its_discount_and_tax(manager):
    order = whole()
    book, lamp = (f"lines.{each.id}" for each in order.lines)
    assert "changes the discount or tax of Book" in manager.preview(order, "edit_lines", **{f"{book}.tax": "0"})
    wrong = manager.do(order, "edit_lines", **{book: "", f"{book}.discount": "5"})
    assert list(wrong.context["form"].errors) == [book]
    manager.do(order, "edit_lines", **{f"{book}.discount": "50", f"{book}.tax": "3,50", lamp: "1"})
    assert [(each.quantity, each.discount, each.tax) for each in order.lines] == [(1, 5000, 350), (1, 1000, 760)]


def test_a_billing_address_changes_only_if_it_is_touched(manager):
    billing = messages.Address(company=" Tea Ltd ", line1="Floor 2\n5 Bank St", country="GB")
    order, without = place(billing_address=billing), place()
    for each in order, without:
        manager.do(each, "edit_address", **{"shipping_address.city": "Bonn"})
    assert (order.customer.billing_address, without.customer.billing_address) == (billing, None)
    assert "Changed the billing address" in text(manager.do(order, "edit_address", **{"billing_address.city": "York"}))
    assert (order.customer.billing_address.city, order.customer.shipping_address.city) == ("York", "Bonn")


def phone(staff, **typed):
    lamps = {"lines.0.name": "Lamp", "lines.0.quantity": "2", "lines.0.unit_price": "50", "lines.0.tax_rate": "19"}
    return staff.confirm(f"{ORDERS}add/", values(staff.get(f"{ORDERS}add/")) | {"currency": "EUR"} | lamps | typed)


def test_a_phone_order_is_a_whole_order_with_a_method_that_the_shop_has_set_up(manager, shop):
    manager.post("/admin/orders/paymentmethod/add/", {"shop": shop.slug, "method": "gift_card"})
    rare = {"lines.0.discount": "20", "lines.0.metadata": "Colour: red: dark", "billing_address.country": "AT"}
    phone(manager, payment_method="gift_card", shipping="10", shipping_tax_rate="7", metadata="a: 1\r\n\r\nb:", **rare)
    order = Order.objects.get()
    assert (order.payment_method, order.tax, order.total, order.country) == ("gift_card", 1520 + 70, 10590, "AT")
    assert (order.customer.metadata, order.lines[0].metadata) == ({"a": "1", "b": ""}, {"Colour": "red: dark"})


def test_a_phone_orders_tax_comes_from_its_rate_only_if_none_is_typed(manager):
    phone(manager, **{"lines.0.tax": "18,99"})
    phone(manager, tax="18", discount="5")
    phone(manager, prices_include_tax="on")
    assert list(Order.objects.order_by("id").values_list("tax", "total")) == [
        (1899, 11899),
        (1800, 11300),
        (1597, 10000),
    ]


def test_a_phone_order_is_placed_at_a_time_in_its_own_shops_zone(manager, other_shop):
    other_shop.time_zone = "Asia/Tokyo"
    other_shop.save()
    manager.user.shops.add(other_shop)
    phone(manager, shop=other_shop.slug, created_at="2024-02-01T08:00")
    assert Order.objects.get().created_at == datetime(2024, 1, 31, 23, tzinfo=UTC)


def test_a_phone_order_unfolds_the_field_that_is_wrong(manager, other_shop):
    other_shop.payment_methods.create(method="barter")
    assert '<details class="more">' in manager.get(f"{ORDERS}add/").text
    for name, typed in {"discount": "5", "metadata": "no colon", "total": "1", "lines.0.tax": "x"}.items():
        page = phone(manager, **{name: typed})
        assert (list(page.context["form"].errors), '<details class="more" open>' in page.text) == ([name], True)
    assert list(phone(manager, payment_method="barter").context["form"].errors) == ["payment_method"]


def test_each_role_has_exactly_its_commands(db):
    def commands(role):
        granted = {f"orders.{p.codename}" for p in Group.objects.get(name=role).permissions.all()}
        return {name for name in Order.actor_type.commands if Order.actor_type.permission(name) in granted}

    expected = {
        "viewer": "",
        "support": "request_payment accept edit_lines reorder "
        "add_note hold release edit_address cancel cancel_remainder extend_deadline",
        "warehouse": "add_note ship deliver deliver_parcel correct_tracking resend_parcel receive_return",
        "finance": "approve_refund decline_refund "
        "add_note request_payment extend_deadline accept pay record_payment void_payment write_off refund "
        "confirm_refund fail_refund refund_parcel credit explain_refund",
    }
    known = {*" ".join(expected.values()).split()}  # A new command is placed by its fields.
    assert {role: commands(role) & known for role in expected} == {r: set(said.split()) for r, said in expected.items()}


def test_staff_swap_a_line_for_a_new_product_whose_tax_follows_from_its_rate(manager):
    order = place()
    typed = {"add.0.sku": "POT", "add.0.quantity": "2", "add.0.unit_price": "10", "add.0.tax_rate": "19"}
    typed[f"lines.{order.lines[0].id}"] = "0"
    assert "adds 2 \N{MULTIPLICATION SIGN} POT" in manager.preview(order, "edit_lines", **typed)
    manager.do(order, "edit_lines", **typed)
    order.refresh_from_db()
    assert (order.total, order.tax, order.lines[1].requires_shipping) == (2380, 380, True)
