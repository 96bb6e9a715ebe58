"""From the store's webhook to our books and back."""

import threading
from datetime import UTC, datetime, timedelta

import pytest
from django.core import mail
from django.test import Client

from actors import testing
from orders import messages as m
from orders.channels import polling
from orders.channels import stock as stock_sync
from orders.models import Channel, ChannelOrder, Entry, Order
from orders.rules import handovers, on_delivery
from orders.services.audit import audit
from tests.orders.cast import send, set_stock, stock, units
from tests.orders.channels.woo.conftest import sample
from tests.orders.channels.world import connect


class Both:
    def __init__(self, woo, channel, clock):
        self.woo, self.channel, self.clock = woo, channel, clock
        for event in "created", "updated", "deleted":
            woo.add_webhook(f"order.{event}", channel.webhook_url, woo.webhook_secret)

    def settle(self):
        testing.drain()
        while self.woo.queued:
            self.woo.deliver(self._post)
            testing.drain()

    def _post(self, body, headers):
        response = Client().post("/webhooks/channels/acme/web/", body, "application/json", headers=headers)
        assert response.status_code == 200, response.content
        return True

    def later(self, **time):
        self.clock.advance(**time)
        self.settle()

    def ours(self, id):
        self.settle()
        link = ChannelOrder.objects.get(store_id=str(id))
        assert link.problem == ""
        return Order.objects.get(id=link.order_id)

    def placed(self, *arguments, **options):
        id = str(self.woo.check_out(*arguments or [{"MUG": 3}], **options))
        return id, self.ours(id)


@pytest.fixture
def both(woo, channel):
    long_ago = datetime(2020, 1, 1, tzinfo=UTC)
    Channel.objects.update(takes_from=long_ago, connected_at=long_ago)
    with testing.clock() as clock:
        yield Both(woo, channel, clock)
    assert (list(audit()), mail.outbox) == ([], [])


def refunds(order):
    return [(one.amount, one.status) for one in order.refunds]


def holds(order):
    return [hold.kind for hold in order.open_holds]


def dated_in_the_past(payload):
    """So that the samples do not depend on the day on which the tests run."""
    return {
        key: value and value.replace("2027", "2025") if key.startswith("date_") else value
        for key, value in payload.items()
    }


#: The status, currency, total, tax and payment of each sample.
CAPTURED = [
    ("cancelled", "CANCELLED", "EUR", 2488, 397, 0),
    ("cod", "ACCEPTED", "EUR", 1489, 238, 0),
    ("coupon-fee", "PAID", "EUR", 7024, 995, 7024),
    ("coupon-fee-dp6", "PAID", "EUR", 7024, 995, 7024),
    ("edited-before", "PAID", "EUR", 3983, 495, 3983),
    ("edited-after", "PAID", "EUR", 5977, 955, 5977),
    ("inclusive-mixed", "PAID", "EUR", 6477, 753, 6477),
    ("inclusive-mixed-dp6", "PAID", "EUR", 6477, 753, 6477),
    ("jpy", "PAID", "JPY", 5941, 949, 5941),
    ("tax-gap", "PAID", "EUR", 20484, 2637, 20484),
    ("virtual", "DELIVERED", "EUR", 799, 52, 799),
]


def test_each_captured_order_comes_in_with_the_stores_figures(both):
    found = []
    for id, (name, *_) in enumerate(CAPTURED, 100):
        # Some show the same order twice, so each gets an id of its own.
        order = both.ours(both.woo.load(dated_in_the_past(sample(f"order-{name}")) | {"id": id}))
        found.append((name, order.status, order.currency, order.total, order.tax, order.paid))
        assert (order.refunded, holds(order)) == (0, []), name
    assert found == CAPTURED


def credited(order):
    entries = Entry.objects.filter(order=order, kind="credit")
    return -sum(entry.amount for entry in entries), -sum(entry.tax for entry in entries)


def test_the_captured_refunds_each_count_once(both):
    given, made = dated_in_the_past(sample("order-partly-refunded")), map(dated_in_the_past, sample("refunds-list"))
    amount_only, repeated, first = made
    order = both.ours(id := both.woo.load(given, [first]))
    assert (order.total, order.tax, order.refunded, order.due, holds(order)) == (6477, 753, 999, 0, [])
    assert (credited(order), [line.to_ship for line in order.lines]) == ((999, 160), [2, 2])
    both.woo.attached("refunds", id).extend([repeated, amount_only])
    both.woo.update(id)
    order = both.ours(id)
    assert (refunds(order), holds(order)) == ([(999, "succeeded")] * 2 + [(200, "succeeded")], ["refunded"])
    assert (order.due, [line.to_ship for line in order.lines]) == (0, [1, 2])
    assert not [call for call in both.woo.calls if not call.startswith("GET")]


def test_the_captured_edit_leaves_the_difference_due(both):
    id = both.woo.load(dated_in_the_past(sample("order-edited-before")))
    both.settle()
    both.woo.load(dated_in_the_past(sample("order-edited-after")))
    order = both.ours(id)
    assert (order.total, order.tax, order.paid, order.due) == (5977, 955, 3983, 1994)
    assert [(line.sku, line.quantity) for line in order.lines] == [("MUG", 3), ("BOOK", 0), ("VASE", 1)]


@pytest.mark.parametrize("feature", [False, True])
def test_parcels_and_a_return_reach_the_store_and_their_echoes_change_nothing(both, woo, feature):
    woo.has_fulfillments = feature
    id, order = both.placed()
    send(order, m.Ship("DHL", "T1", units(order, 1)))
    both.settle()
    assert (woo.standing(id).tracking_numbers, woo.standing(id).fulfilled) == (["T1"], False)
    send(order, m.Ship("DHL", "T2"), m.Deliver(), m.Refund("Broken", lines=units(order, 1)))
    order, there = both.ours(id), woo.standing(id)
    assert (there.tracking_numbers, there.fulfilled, there.refunds, there.paid_back) == (["T1", "T2"], True, [999], 999)
    assert (refunds(order), len(order.shipments), holds(order)) == ([(999, "succeeded")], 2, [])
    [line] = woo.attached("refunds", id)[0]["line_items"]
    assert (line["quantity"], line["total"], line["total_tax"]) == (-1, "-8.39", "-1.60")
    woo.update(id)
    assert both.ours(id).version == order.version


def test_writing_a_parcel_asks_nothing_twice_and_reads_on_one_connection(both, woo):
    id, order = both.placed()
    calls, handle = [], woo.handle

    def note(request):
        # The stand-in serves each connection on a thread of its own.
        calls.append((f"{request.method} {request.path.removeprefix('/wp-json/wc/v3/')}", threading.current_thread()))
        return handle(request)

    woo.handle = note
    send(order, m.Ship("DHL", "T1"))
    testing.drain()
    assert [call.replace(id, "N") for call, _ in calls] == [
        "GET orders/N",
        "GET orders/N/fulfillments",
        "GET products",
        "GET orders/N/notes",
        "POST orders/N/notes",
        "PUT orders/N",
        "GET orders/N",
    ]
    reading = {connection for call, connection in calls if call.startswith("GET")}
    writing = {connection for call, connection in calls if not call.startswith("GET")}
    assert (len(reading), len(writing - reading)) == (1, 2)


def test_a_corrected_tracking_number_is_told_and_stays(both, woo):
    id, order = both.placed()
    send(order, m.Ship("DHL", "WRONG"))
    both.settle()
    send(order, m.CorrectTracking(order.shipments[0].id, "RIGHT", "DHL"))
    assert [parcel.tracking_number for parcel in both.ours(id).shipments] == ["RIGHT"]
    assert woo.standing(id).tracking_numbers == ["WRONG", "RIGHT"]


def test_a_cancellation_whose_answers_are_lost_refunds_and_restocks_once(both, woo):
    id, order = both.placed()
    woo.faults.next = ["fail_after"] * 3
    send(order, m.Cancel("Changed their mind"))
    for _ in range(4):
        both.later(minutes=5)
    order, there = both.ours(id), woo.standing(id)
    assert (there.cancelled, there.refunds, there.paid_back, woo.stock_of("MUG")) == (True, [3487], 3487, 50)
    assert (refunds(order), holds(order), woo.faults.next) == ([(3487, "succeeded")], [], [])


@pytest.mark.parametrize(("outcome", "said", "paid_back"), [("decline", "Declined", 0), ("crash", "broke down", 500)])
def test_a_refund_that_goes_wrong_in_the_store_is_left_to_staff(both, woo, outcome, said, paid_back):
    id, order = both.placed()
    woo.gateway = [outcome]
    send(order, m.Refund("Late", 500))
    both.settle()
    for made in woo.attached("refunds", id):
        made["date_created_gmt"] = "2020-01-01T00:00:00"
    both.later(hours=2)
    [refund] = both.ours(id).refunds
    assert (refund.status, refund.provider, said in refund.reason) == ("requested", "", True)
    send(order, m.ConfirmRefund(refund.id))
    assert (refunds(both.ours(id)), woo.standing(id).refunds) == ([(500, "succeeded")], [500])
    assert woo.standing(id).paid_back == paid_back


def test_cash_on_delivery_stays_due_when_we_complete_the_order(both, woo):
    id, order = both.placed({"MUG": 3}, "cod")
    send(order, m.Ship("DHL", "T1"))
    assert (both.ours(id).due, woo.order(id)["status"]) == (3487, "completed")
    send(order, m.RecordPayment(3487, "cash_on_delivery", "courier-1"))
    woo.refund(id, units={"MUG": 1}, api_refund=False)
    order = both.ours(id)
    assert (order.paid, refunds(order), order.due, holds(order)) == (3487, [(999, "succeeded")], 0, [])


@pytest.mark.parametrize("read_in_between", [True, False])
def test_goods_taken_off_an_unpaid_order_by_a_manual_refund_move_no_money(both, woo, read_in_between):
    id = str(woo.check_out({"MUG": 3}, "cod"))
    woo.refund(id, units={"MUG": 1}, api_refund=False)
    woo.attached("refunds", id)[0]["date_created_gmt"] = "2025-01-01T00:00:00"
    if read_in_between:
        order = both.ours(id)
        assert (order.due, order.lines[0].to_ship, holds(order)) == (2488, 2, [])
    woo.fulfil(id)
    order = both.ours(id)
    assert (order.status, order.paid, order.due, refunds(order), holds(order)) == ("SHIPPED", 2488, 0, [], [])


def test_a_transfer_that_is_booked_on_both_sides_counts_once(both, woo):
    id, order = both.placed({"MUG": 3}, "bacs")
    assert order.status == "AWAITING_PAYMENT"
    send(order, m.RecordPayment(3487, "transfer", "bank-1"))
    woo.update(id, status="processing")
    order = both.ours(id)
    assert (order.status, order.paid, refunds(order)) == ("PAID", 3487, [])


def test_an_authorised_card_ships_and_is_paid_once_it_is_captured(both, woo):
    marks = [{"key": "_stripe_charge_captured", "value": "no"}]
    id, order = both.placed({"MUG": 3}, "stripe", status="on-hold", transaction_id="ch_1", meta_data=marks)
    send(order, m.Ship("DHL", "T1"))
    assert (both.ours(id).paid, woo.order(id)["status"]) == (0, "completed")
    woo.update(id, meta_data=[marks[0] | {"value": "yes"}])
    assert both.ours(id).paid == 3487


def test_an_order_that_the_stores_staff_put_on_hold_does_not_ship(both, woo):
    id, _ = both.placed()
    woo.update(id, status="on-hold")
    assert len(holds(both.ours(id))) == 1
    woo.update(id, status="processing")
    assert holds(both.ours(id)) == []


def test_the_poll_finds_what_no_webhook_told_and_moves_on(both, woo, channel):
    woo.objects["webhook"].clear()
    kept, trashed = (str(woo.check_out({"MUG": 1})) for _ in range(2))
    start = datetime.now(UTC) - timedelta(hours=1)
    Channel.objects.update(polled_until=start)
    polling.poll(channel)
    assert both.ours(kept).status == "PAID"
    assert channel.polled_until > start + timedelta(minutes=59)
    woo.update(trashed, status="trash")
    polling.poll(channel)
    assert holds(both.ours(trashed)) == ["conflict"]


def test_stock_counts_an_unpaid_order_once(both, woo, channel):
    set_stock("MUG", 20)
    id, _ = both.placed({"MUG": 3}, status="pending")
    stock_sync.send(channel)
    woo.pay(id)
    assert (woo.stock_of("MUG"), both.ours(id).status, stock()) == (17, "PAID", (20, 3))
    stock_sync.send(channel)
    assert woo.stock_of("MUG") == 17


def test_a_customer_whose_card_fails_and_who_then_chooses_cash_on_delivery_is_asked_for_the_cash(both, woo):
    id, _ = both.placed({"MUG": 3}, "stripe", status="failed")
    woo.update(id, payment_method="cod", status="processing")
    order = both.ours(id)
    assert (order.status, order.payment_method, order.due) == ("ACCEPTED", "cash_on_delivery", 3487)
    assert on_delivery.collects(order, *handovers.not_handed(order))


def completed_by_mistake(both, method="labpay"):
    id, _ = both.placed({"MUG": 3}, method)
    both.woo.update(id, status="completed")
    both.woo.update(id, status="processing", date_completed_gmt="2025-01-01T00:00:00")
    return id, both.ours(id)


def test_cash_on_delivery_stays_due_when_a_completion_is_taken_back(both):
    _, order = completed_by_mistake(both, "cod")
    assert (order.status, order.paid, order.due) == ("ACCEPTED", 0, 3487)


@pytest.mark.parametrize("here", [True, False])
def test_a_completion_that_was_taken_back_is_no_parcel_once_all_is_refunded(both, woo, here):
    set_stock("MUG", 20)
    id, order = completed_by_mistake(both)
    send(order, m.Cancel("Changed their mind")) if here else woo.refund(id, amount=3487)
    both.settle()
    woo.update(id)
    order = both.ours(id)
    assert (order.status, len(order.shipments), holds(order), stock()) == ("CANCELLED", 0, [], (20, 0))
    assert (refunds(order), woo.standing(id).paid_back) == ([(3487, "succeeded")], 3487)


def test_an_order_that_is_completed_again_has_shipped(both, woo):
    id, _ = completed_by_mistake(both)
    woo.fulfil(id)
    woo.refund(id, amount=3487)
    assert len(both.ours(id).shipments) == 1


@pytest.mark.parametrize("read_in_between", [True, False])
def test_a_plugins_status_after_completion_leaves_the_order_shipped(both, woo, read_in_between):
    woo.fulfil(id := str(woo.check_out({"MUG": 3}, "cod")))
    if read_in_between:
        both.settle()
    woo.update(id, status="delivered")
    order = both.ours(id)
    assert (order.status, order.paid, holds(order)) == ("SHIPPED", 3487, [])


def test_an_order_that_a_plugin_calls_shipped_is_not_sent_again(both, woo):
    id, _ = both.placed()
    woo.update(id, status="shipped")
    assert [hold.reason for hold in both.ours(id).open_holds] == ["Its status in WooCommerce is shipped."]
    woo.fulfil(id)
    assert (both.ours(id).status, holds(both.ours(id))) == ("SHIPPED", [])


@pytest.mark.parametrize("first", ["pending", "failed"])
def test_a_failed_payment_keeps_no_stock_from_the_customer_who_pays(both, woo, first):
    set_stock("MUG", 3)
    failed, _ = both.placed(status=first)
    woo.update(failed, status="failed")
    assert (both.ours(failed).status, stock()) == ("AWAITING_PAYMENT", (3, 0))
    _, order = both.placed()
    assert (order.status, holds(order), stock()) == ("PAID", [], (3, 3))
    woo.pay(failed)
    assert (both.ours(failed).status, holds(both.ours(failed))) == ("PAID", ["stock"])


def test_a_failed_order_is_on_sale_in_every_store_until_it_waits_for_a_transfer(both, woo, channel):
    set_stock("MUG", 20)
    with type(woo)("ck_other", "secret", "") as other:
        other.set_stock("MUG", 0)
        channels = channel, connect("other", other.channel_settings())

        def on_sale():
            for one in channels:
                stock_sync.send(one)
            return woo.stock_of("MUG"), other.stock_of("MUG")

        id, _ = both.placed(status="failed")
        assert on_sale() == (20, 20)
        woo.update(id, payment_method="bacs", status="on-hold")
        assert (both.ours(id).payment_method, stock(), on_sale()) == ("transfer", (20, 3), (17, 17))
