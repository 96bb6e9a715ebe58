"""The same stories through each real connector and its stand-in."""

import pytest
from django.core import mail
from django.core.management import call_command

from actors.models import OutboxJob
from orders import messages as m
from orders.channels import upkeep
from orders.models import Order
from tests.orders.cast import send, set_stock, stock, units
from tests.orders.channels.world import conflicts, held_for, refunds


def test_an_order_comes_in_once_and_its_parcels_and_refund_go_out_once(world):
    store = world.store
    store.faults.duplicate = 1
    id, order = world.placed(MUG=(3, 1000), POT=(1, 2499))
    theirs = store.standing(id)
    assert (order.key, order.status, order.total, order.paid) == (theirs.number, "PAID", theirs.total, theirs.total)
    assert (order.channel, stock(), Order.objects.count()) == ("web", (20, 3), 1)

    store.faults.next = ["fail_after", "fail", "throttle", "fail_after", "fail_after"]
    send(order, m.Ship("DHL", "T1", units(order, 2)))
    world.settle()
    assert (store.standing(id).tracking_numbers, store.standing(id).fulfilled) == (["T1"], False)
    store.faults.next = ["fail_after"]
    send(order, m.Refund("Broken", lines=units(order, 1)), m.Ship("DHL", "T2"))
    world.settle()
    version, theirs = send(order).version, store.standing(id)
    assert (theirs.tracking_numbers, theirs.fulfilled) == (["T1", "T2"], True)
    assert refunds(order) == [(theirs.paid_back, "succeeded", "store")] and theirs.refunds == [order.refunded]
    world.poll()
    assert (send(order).version, order.status, held_for(order), mail.outbox) == (version, "SHIPPED", [], [])


def test_what_happens_in_the_store_is_found_by_a_poll_and_moves_no_money(world):
    store = world.store
    (waiting, ours), (cancelled, _), (shipped, _) = world.placed("pending"), world.placed(), world.placed("cod")
    assert (ours.status, ours.deadline_at, ours.payment_url) == ("AWAITING_PAYMENT", None, None)
    store.edit(waiting, "MUG", 2)
    store.pay(waiting)
    store.refund(waiting, units={"MUG": 1})
    store.cancel(cancelled)
    store.fulfil(shipped)
    world.lose_webhooks()
    world.clock.advance(days=400)
    call_command("poll_channels")
    world.settle()

    ours, theirs = world.order(waiting), store.standing(waiting)
    assert (ours.status, ours.total, ours.paid, [ours.refunded]) == ("PAID", theirs.total, theirs.paid, theirs.refunds)
    assert (ours.units_to_ship, ours.balance, held_for(ours)) == (1, 0, [])
    ours = world.order(cancelled)
    assert (ours.status, ours.owed, refunds(ours), store.standing(cancelled).refunds) == (
        "CANCELLED",
        ours.paid,
        [],
        [],
    )
    assert (world.order(shipped).status, stock(), mail.outbox) == ("SHIPPED", (17, 1), [])


def test_a_cancellation_here_cancels_and_refunds_there_and_stock_ends_equal(world):
    world.configure(sync_stock=True)
    id, order = world.placed()
    send(order, m.Cancel("Unwanted"))
    world.settle()
    theirs = world.store.standing(id)
    assert (theirs.cancelled, theirs.paid_back, theirs.refunds) == (True, order.total, [order.total])
    assert (refunds(order), held_for(order)) == ([(order.total, "succeeded", "store")], [])

    set_stock("MUG", 30)
    world.store.place({"MUG": (4, 1000)})
    world.lose_webhooks()
    upkeep.queue_what_is_due()
    world.settle()
    assert (world.store.stock_of("MUG"), stock()) == (26, (30, 4))


def test_stock_counts_an_order_that_the_store_has_not_told_of(world):
    set_stock("MUG", 30)
    world.store.place({"MUG": (4, 1000)})
    unpaid = world.store.place({"MUG": (1, 1000)}, payment="pending")
    world.lose_webhooks()
    world.send_stock()
    world.store.pay(unpaid)
    assert world.store.stock_of("MUG") == 25


def test_a_whole_refund_of_ours_does_not_come_back_as_a_cancellation(world):
    id, order = world.placed()
    send(order, m.Refund("Sorry", order.total))
    world.settle()
    assert (send(order).status, held_for(order), world.store.standing(id).paid_back) == (
        "PAID",
        ["refunded"],
        order.paid,
    )


def test_a_cancellation_there_that_crosses_our_parcel_holds_the_order(world):
    id, order = world.placed()
    world.store.cancel(id)
    send(order, m.Ship("DHL", "T1"))
    world.settle()
    assert conflicts(order) == [("Cancellation", "shipped", "cancelled")]
    assert (refunds(order), world.store.standing(id).cancelled) == ([], True)


@pytest.mark.parametrize("world", ["woocommerce"], indirect=True)
def test_a_webhook_needs_the_signature_of_its_own_channel(world, client):
    world.store.place({"MUG": (1, 1000)})
    sent = []
    world.store.deliver(lambda *webhook: not sent.append(webhook))
    body, signed = sent[-1]
    for path, headers in [
        ("acme/web", {}),
        ("acme/web", signed | {"X-WC-Webhook-Signature": "AAAA"}),
        ("acme/other", signed),
        ("rival/web", signed),
    ]:
        assert client.post(f"/webhooks/channels/{path}/", body, "application/json", headers=headers).status_code == 400
    assert not OutboxJob.objects.exists()
    assert world.post(body, signed) and world.post(body, signed) and OutboxJob.objects.count() == 1
