"""Staff take a return through the back office, each as far as their role goes."""

import re

import pytest
from django.contrib.auth.models import User

from actors.testing import drain
from orders import messages as m
from orders.admin.commands import sharing
from orders.models import Order
from tests.orders.admin.staff import ORDERS, Staff, text
from tests.orders.cast import in_state, paid, send, set_stock, stock, units

TIMES = "\N{MULTIPLICATION SIGN}"


@pytest.fixture
def order(shop):
    set_stock("MUG", 3)
    return in_state("DELIVERED", reference="1001")


def came_back(order, count=2):
    send(order, m.RequestReturn([m.UnitsToReturn(order.lines[0].id, count, "Wrong colour")]))
    return send(order, m.ReceiveItems(order.returns[0].id, [m.ArrivedUnits(order.lines[0].id, count)]))


def test_an_exchange_goes_from_queue_to_queue(shop, order):
    support, warehouse, mugs = Staff("support", shop), Staff("warehouse", shop), f"lines.{order.lines[0].id}"
    assert "required" in text(support.do(order, "request_return", **{mugs: "2"}))
    support.do(order, "request_return", **{mugs: "2", f"{mugs}.reason": "<b>Red</b>"}, wish="exchange")
    assert support.listed(queue="returns_to_decide") == ["1001"]
    assert "&lt;b&gt;Red" in support.order(order).text
    assert "as approved and e-mails the customer" in support.preview(order, "approve_return")
    support.do(order, "approve_return", answer="To 5 Dock Rd")

    assert warehouse.listed(queue="returns_awaited") == ["1001"]
    counted = {mugs: "2", f"{mugs}.damaged": "1"}
    assert (
        f"takes back 2 {TIMES} Mug, counts 1 as damaged, marks the return as received and puts 1 unit back in stock"
        in warehouse.preview(order, "receive_items", **counted)
    )
    warehouse.do(order, "receive_items", **counted)
    for command in "refund_return", "replace", "exchange":
        assert warehouse.get(f"{ORDERS}{order.id}/do/{command}/").status_code == 403

    assert (support.listed(queue="returns_to_settle"), stock()) == (["1001"], (1, 0))
    pot = {"items.0.name": "Pot", "items.0.quantity": "1", "items.0.unit_price": "10", "items.0.tax_rate": "19"}
    said = support.preview(order, "exchange", **pot, fee="1")
    assert "carries over EUR 9.00, keeps a fee of EUR 1.00" in said
    assert "order 1001-R1 in Acme for EUR 11.90, of which EUR 1.90 is tax, with EUR 9.00 paid and EUR 2.90 due" in said
    assert "Goods replaced by 1001-R1" in text(support.do(order, "exchange", **pot, fee="1"))
    assert "Replaces goods of 1001" in text(support.order(Order.objects.get(key="1001-R1")))
    assert support.listed(queue="returns_to_settle") == []


def test_a_broken_item_is_replaced_from_one_form_that_says_what_is_out_of_stock(shop, order):
    support, typed = Staff("support", shop), {f"lines.{order.lines[0].id}": "1"}
    assert not {"return_id", "missing"} & support.form(order, "replace").keys()
    assert "holds it (Not enough stock of MUG" in support.preview(order, "replace", **typed)
    support.do(order, "replace", **typed)
    assert (order.returns[0].status, order.kept) == ("replaced", 1000)


def test_a_declined_refund_gives_the_return_back_to_staff_without_its_fee(shop, order):
    Staff("support", shop).do(came_back(order), "refund_return", fee="2")
    assert [(one.amount, one.awaits_approval) for one in order.refunds] == [(800, True)]
    (finance := Staff("finance", shop)).do(order, "decline_refund", reason="No fee for this")
    assert (order.returns[0].status, order.returns[0].fee, order.kept, order.balance) == ("received", 0, 1500, 0)
    finance.do(order, "refund_return")
    assert (order.returns[0].status, order.kept, order.balance) == ("refunded", 500, 0)


def test_a_second_person_is_needed_for_what_goes_back_from_all_linked_orders_and_not_for_what_is_carried(shop, order):
    shop.second_person_above = "EUR 6"
    shop.save()
    user = User.objects.get(pk=Staff("manager", shop).user.pk)

    def waits(order, message):
        order.self_ref.ask(message, user=user)
        return send(order).refunds[-1].awaits_approval

    cheaper = m.Exchange(return_id=came_back(order).returns[0].id, items=[m.NewLine(quantity=1, unit_price=800)])
    assert not waits(order, cheaper)
    assert not waits(Order.objects.get(key="1001-R1"), m.Refund("Sorry", 300))
    assert waits(order, m.Refund("Sorry", 200))


def test_requests_are_decided_in_bulk_and_nothing_is_replaced_so():
    assert {"approve_return", "refund_return", "replace", "exchange"} & set(sharing.offered()) == {
        "approve_return",
        "refund_return",
    }


def test_no_button_offers_to_send_the_same_goods_again_twice(shop, order):
    support, cancelled = Staff("support", shop), send(paid(), m.Cancel("Out of time"))
    assert "The new order's reference" in text(support.get(f"{ORDERS}{came_back(order, 3).id}/do/exchange/"))

    def offered():
        return {name for one in (order, cancelled) for name in support.order(one).context["can"]}

    assert {"replace", "exchange", "reorder"} <= offered()
    support.do(order, "replace")
    assert "It has been ordered again, as again." in text(support.do(cancelled, "reorder", reference="again"))
    assert not {"replace", "exchange", "reorder"} & offered()


def test_a_refunds_mail_names_the_fee_also_after_an_approval(shop, order, mailoutbox):
    Staff("finance", shop).do(came_back(order, 1), "refund_return", fee="1")
    send(order, m.RequestReturn([m.UnitsToReturn(order.lines[0].id, 1, "Chipped")]), m.ReceiveReturn(units(order, 1)))
    Staff("support", shop).do(order, "refund_return", fee="2")
    Staff("finance", shop).do(order, "approve_refund")
    send(order, m.Refund("Sorry", 50))
    drain()
    said = [re.findall(r"EUR (\S+\d)", mail.body) for mail in mailoutbox if "refund" in mail.subject]
    assert sorted(said) == [["0.50"], ["3.00", "2.00"], ["4.00", "1.00"]]


def test_a_payment_that_was_carried_over_is_voided_on_the_original(shop):
    manager, order = Staff("manager", shop), send(paid(reference="A"), m.Ship())
    new = Order.objects.get(key=send(order, m.Replace(lines=units(order, 1))).returns[0].replacements[0])
    assert "/do/void_payment/" not in manager.order(new).text
    done = text(manager.do(order, "void_payment", payment=order.payments[0].id, reason="Bounced"))
    assert "voided the EUR 5.00 of it on the order that it was carried over to" in done
    assert "Payment voided on the earlier order" in text(manager.order(new))
    assert (send(order).due, send(new).due) == (1000, 500)
