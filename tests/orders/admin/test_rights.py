"""Whether money may leave depends on what a command does and on who sends it."""

import pytest
from django.contrib.auth.models import Permission

from actors import Command, execute
from actors.models import OutboxJob
from orders import facts, messages, money
from orders.models import Order, Shop
from orders.refusals import NeedsApproval
from orders.services.audit import audit
from orders.services.configuration import configure
from tests.orders.admin.staff import ORDERS, Staff, hire, text
from tests.orders.admin.test_bulk import run
from tests.orders.cast import SHOP, place, send, units, whole
from tests.orders.files.desk import exported, load


@pytest.fixture(autouse=True)
def stripe_account(request):
    if "shop" not in request.fixturenames:
        yield
        return
    request.getfixturevalue("shop").provider_accounts.create(provider="stripe", api_key="sk_test_1")
    yield
    assert list(audit()) == []


def by_card(order=None):
    order = order or place()
    return send(order, facts.PaymentConfirmed("stripe", [f"pi_{order.id}"], order.total, order.currency))


def has_left(order):
    """The refunds that have gone to the provider, and the mails that tell of one."""
    jobs = OutboxJob.objects.filter(key=order.key)
    return jobs.filter(name="send_refund").count(), jobs.filter(body__kind="refund").count()


def as_user(user, order, message):
    execute([Command(Order, message, tenant=SHOP, id=order.id, user_id=user.pk)])[0].check()
    return send(order)


def test_the_warehouse_receives_a_return_and_its_refund_waits_for_finance(shop):
    order, warehouse, finance = send(by_card(), messages.Ship()), Staff("warehouse", shop), Staff("finance", shop)
    said = warehouse.preview(order, "receive_return", refund="on")
    assert ("asks for approval to refund EUR 15.00" in said, "e-mails" in said) == (True, False)
    warehouse.do(order, "receive_return", refund="on")
    assert (order.status, has_left(order), finance.listed(queue="to_approve")) == ("RETURNED", (0, 0), [order.key])
    assert warehouse.get(f"{ORDERS}{order.id}/do/approve_refund/").status_code == 403
    assert finance.preview(order, "approve_refund") == (
        "This approves the refund of EUR 15.00, through Stripe and e-mails the customer (refund)."
    )
    form = finance.form(order, "approve_refund")
    for _ in range(2):
        finance.submit(order, "approve_refund", form)
    assert (has_left(order), order.refunds[0].provider, finance.listed(queue="to_approve")) == ((1, 1), "stripe", [])


def test_no_entrance_lets_money_leave_for_someone_without_the_right(shop):
    support, orders = Staff("support", shop), [by_card() for _ in range(4)]
    support.do(orders[0], "cancel", reason="Asked for")
    support.do(orders[1], "edit_lines", **{f"lines.{orders[1].lines[0].id}": "2"})
    run(support, "cancel", orders[2], reason="Recall")
    support.user.user_permissions.add(Permission.objects.get(codename="record_payment_order"))
    as_user(support.user, orders[3], messages.RecordPayment(100, "transfer", "twice"))
    waiting = [[(one.amount, one.awaits_approval) for one in send(order).refunds] for order in orders]
    assert waiting == [[(1500, True)], [(500, True)], [(1500, True)], [(100, True)]]
    assert {has_left(order) for order in orders} == {(0, 0)}


def test_the_right_to_approve_is_no_way_around_the_right_to_refund(shop):
    order = as_user(hire("support", shop), by_card(), messages.Cancel("Asked for"))
    for message in messages.ApproveRefund, messages.ConfirmRefund:
        with pytest.raises(NeedsApproval):
            as_user(hire("warehouse", shop), order, message(order.refunds[0].id))


def test_finance_and_the_api_refund_at_once(shop, api):
    one, other = as_user(hire("finance", shop), by_card(), messages.Cancel("Fraud")), by_card()
    answer = api.command(other, "cancel", {"reason": "Fraud"}).json()
    assert (has_left(one), has_left(other), answer["refunds"][0]["awaits_approval"]) == ((1, 1), (1, 1), False)


def test_a_second_person_approves_what_takes_an_orders_refunds_above_the_limit(shop):
    configure(SHOP, 'second_person_above = "EUR 5"')
    order, first, second = by_card(), hire("manager", shop), hire("finance", shop)
    as_user(first, order, messages.Refund("Late", 500))
    as_user(first, order, messages.Refund("Later", 1))
    assert [one.awaits_approval for one in order.refunds] == [False, True]
    for message in messages.ApproveRefund, messages.ConfirmRefund:
        with pytest.raises(NeedsApproval, match="somebody else"):
            as_user(first, order, message(order.refunds[1].id))
    assert has_left(as_user(second, order, messages.ApproveRefund(order.refunds[1].id))) == (2, 2)
    in_yen = as_user(first, by_card(place(currency="JPY")), messages.Refund("Late", 1))
    assert in_yen.refunds[0].awaits_approval


def test_a_refund_by_hand_stays_one_when_it_is_approved(shop):
    configure(SHOP, 'second_person_above = "EUR 0"')
    order = as_user(hire("finance", shop), by_card(), messages.Refund("Card closed", 500, by_hand=True))
    as_user(hire("finance", shop), order, messages.ApproveRefund(order.refunds[0].id))
    assert (has_left(order), order.refunds[0].awaits_staff) == ((0, 1), True)


def test_the_limit_is_read_as_people_write_it_or_refused():
    assert money.by_currency(" eur 500,JPY80000, USD 99.5 ") == {"EUR": 50000, "JPY": 80000, "USD": 9950}
    for unclear in "500", "EUR 1,000", "EUR 1.000", "EUR 5, EUR 6", "XYZ 5", "EUR -1":
        with pytest.raises(ValueError, match="each currency once"):
            money.by_currency(unclear)


@pytest.mark.parametrize(
    "asked",
    [
        lambda order: messages.Refund("A slip of the finger", 5000),
        lambda order: messages.Credit("A slip of the finger", 5000),
        lambda order: messages.ReceiveReturn(units(order, 1, at=1), refund=True, shipping=True),
        lambda order: messages.ReceiveReturn(refund=True),
    ],
)
def test_declining_a_refund_takes_its_credit_back(shop, asked):
    configure(SHOP, 'second_person_above = "EUR 10"')
    order = send(by_card(whole()), messages.Ship())
    as_user(hire("finance", shop), order, asked(order))
    as_user(hire("finance", shop), order, messages.DeclineRefund(order.refunds[0].id, "No"))
    assert (order.credited, order.refunded, order.balance, has_left(order)) == (0, 0, 0, (0, 0))
    assert send(order, messages.Refund("After all", lines=units(order, 2, at=1), shipping=True)).refunded == 10710


def test_money_for_goods_that_never_left_stays_owed_when_its_refund_is_declined(shop):
    order, finance = as_user(hire("support", shop), by_card(), messages.Cancel("Asked for")), Staff("finance", shop)
    assert "leaves EUR 15.00 owed to the customer" in finance.preview(order, "decline_refund")
    finance.do(order, "decline_refund", reason="Their card is stolen")
    assert (order.owed, has_left(order), finance.listed(queue="owed")) == (1500, (0, 0), [order.key])


def test_a_lost_dispute_does_not_set_the_rest_of_a_waiting_refund_free(shop):
    order = as_user(hire("support", shop), by_card(), messages.Cancel("Asked for"))
    send(order, facts.DisputeReported("stripe", [f"pi_{order.id}"], 500, "lost", "dp_1"))
    assert ([one.amount for one in order.refunds if one.awaits_approval], has_left(order)) == ([1000], (0, 0))


def test_a_command_that_a_role_lacks_says_who_can(shop):
    order, support = by_card(), Staff("support", shop)
    assert "Refund Ask someone with the role finance or manager." in text(support.order(order))
    denied = support.get(f"{ORDERS}{order.id}/do/ship/")
    assert (denied.status_code, "Ask someone with the role manager or warehouse." in text(denied)) == (403, True)


def test_a_reorder_does_not_begin_the_limit_afresh(shop):
    configure(SHOP, 'second_person_above = "EUR 6"')
    order, manager = by_card(), hire("manager", shop)
    as_user(manager, order, messages.Refund("Late", 500))
    for reference in "second", "third":
        as_user(manager, as_user(manager, order, messages.Cancel("Again")), messages.Reorder(reference))
        order = Order.objects.get(key=reference)
    for amount in 100, 1:
        as_user(manager, order, messages.Refund("Late", amount))
    assert [one.awaits_approval for one in order.refunds] == [False, True]


@pytest.mark.parametrize(("limit", "said"), [(9, "asks for approval to refund EUR 5.00"), (10, "refunds EUR 5.00")])
def test_a_reorder_announces_the_refund_of_what_it_carries_in_excess(shop, limit, said):
    configure(SHOP, f'second_person_above = "EUR {limit}"')
    order, manager, support = by_card(), Staff("manager", shop), hire("support", shop)
    for user, left in (manager.user, 2), (support, 1):
        as_user(user, order, messages.EditLines([messages.NewQuantity(order.lines[0].id, left)]))
    as_user(support, order, messages.Cancel("Again"))
    assert f"with EUR 10.00 paid, {said}" in manager.preview(order, "reorder")


def test_a_refund_that_waits_still_waits_after_an_export_and_import(shop):
    as_user(hire("support", shop), by_card(), messages.Cancel("Asked for"))
    copy = Shop.objects.create(slug="copy", name="Copy")
    load("orders", exported(), shop="copy")
    order = Order.objects.get(tenant="copy")
    assert [one.awaits_approval for one in order.refunds] == [True]
    Staff("finance", copy).do(order, "approve_refund")
    assert [(one.awaits_approval, one.awaits_staff) for one in order.refunds] == [(False, True)]


@pytest.mark.parametrize(("role", "waits"), [("support", True), ("manager", False)])
def test_lowering_the_price_before_the_money_comes_is_no_way_around_approval(shop, role, waits):
    order = place()
    as_user(hire(role, shop), order, messages.EditLines([messages.NewQuantity(order.lines[0].id, 1)]))
    send(order, facts.PaymentConfirmed("stripe", ["pi_1"], 1500, "EUR"))
    assert [(one.amount, one.awaits_approval) for one in order.refunds] == [(1000, waits)]
    assert has_left(order) == ((0, 0) if waits else (1, 1))


def test_money_that_is_not_due_goes_back_at_once_if_no_such_lowering_led_to_it(shop):
    support, finance = hire("support", shop), hire("finance", shop)
    cancelled = by_card(as_user(support, place(), messages.Cancel("Asked for")))
    edited = by_card()
    as_user(support, edited, messages.EditLines([messages.NewQuantity(edited.lines[0].id, 1)]))
    as_user(finance, edited, messages.ApproveRefund(edited.refunds[0].id))
    send(edited, facts.PaymentConfirmed("stripe", ["pi_twice"], 500, "EUR"))
    assert (has_left(cancelled), has_left(edited)) == ((1, 1), (2, 2))
