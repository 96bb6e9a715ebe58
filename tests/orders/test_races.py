"""Many callers at one order, each on its own connection."""

from collections import Counter
from functools import partial

import pytest
from django.db import connection, transaction

from actors import Command, IllegalTransition, Refused, execute
from actors.models import OutboxJob
from actors.testing import drain, race
from orders import messages as m
from orders.models import Order
from orders.services.audit import audit
from tests.actors.cast import Gate, meanwhile, someone_waits_for_a_lock, sql, uncommitted
from tests.config.installation import wait_for
from tests.orders.cast import ORDER_BODY, SHOP, events_of, in_state, line, paid, place, send, set_stock, stock

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def shop(shop):
    set_stock("MUG", 10)
    yield shop
    assert list(audit()) == []


def directly(order, message):
    """Past the sharing of commits, so that only PostgreSQL's lock stands between the callers."""
    return execute([Command(Order, message, tenant=SHOP, id=order.id)], wait=60)[0].check()


def answers(responses):
    return Counter((response.status_code, response.json().get("code")) for response in responses)


def assert_one_winner(order):
    assert (send(order).version, stock()) == (2, {"SHIPPED": (7, 0), "CANCELLED": (10, 0)}[order.status])
    assert (len(order.shipments), len(order.refunds)) == ((1, 0) if order.status == "SHIPPED" else (0, 1))


def test_100_callers_racing_ship_against_cancel_leave_one_winner(shop):
    order = paid()
    results = race(*(partial(directly, order, message) for message in [m.Ship(), m.Cancel("Why")] * 50))
    assert sum(isinstance(result, IllegalTransition) for result in results) == 99
    assert_one_winner(order)


@pytest.mark.parametrize(
    ("headers", "loss"), [({}, (409, "ILLEGAL_TRANSITION")), ({"if_match": '"1"'}, (412, "STALE_VERSION"))]
)
def test_100_requests_racing_ship_against_cancel_leave_one_winner(api, headers, loss):
    order = paid()
    calls = [partial(api.command, order, *call, **headers) for call in [("ship",), ("cancel", {"reason": "Why"})] * 50]
    assert answers(race(*calls)) == {(200, None): 1, loss: 99}
    assert_one_winner(order)


def test_twenty_callers_paying_one_order_make_one_transition_and_one_set_of_effects(shop):
    order = place()
    race(*[partial(directly, order, m.Pay(1500))] * 20)
    assert (send(order).paid, order.history.filter(id=order.id).count(), stock()) == (1500, 2, (10, 3))
    assert (events_of(order), OutboxJob.objects.filter(name="mail").count()) == (["created", "paid"], 1)


def test_twenty_clicks_with_one_key_refund_once_and_all_get_the_answer(api):
    order = paid()
    responses = race(
        *[partial(api.command, order, "refund", {"reason": "Late", "amount": 1}, idempotency_key="k")] * 20
    )
    assert ({response.status_code for response in responses}, len({response.content for response in responses})) == (
        {200},
        1,
    )
    assert send(order).refunded == 1


def test_racing_refunds_stop_at_what_was_paid(shop):
    order = paid()
    race(*[partial(directly, order, m.Refund("Why", 400))] * 10)
    assert send(order).refunded == 1200


def test_racing_creations_of_one_reference_make_one_order(api):
    assert answers(race(*[partial(api.post, "orders/", ORDER_BODY)] * 20)) == {
        (201, None): 1,
        (409, "DUPLICATE_REFERENCE"): 19,
    }


def test_a_payment_that_races_its_deadline_is_kept_or_refunded_but_never_both(shop, clock):
    orders = [in_state("AWAITING_PAYMENT") for _ in range(3)]
    pay = m.RecordPayment(1500, "transfer", "bank-1")
    race(partial(clock.advance, days=8), drain, *(partial(directly, order, pay) for order in orders))
    drain()
    assert {(send(order).status, order.paid, order.refunded) for order in orders} <= {
        ("PAID", 1500, 0),
        ("CANCELLED", 1500, 1500),
    }


def test_an_order_that_stays_locked_gets_a_conflict_which_its_key_does_not_remember(api):
    order = place()
    accept = partial(api.command, order, "accept", idempotency_key="k")
    with transaction.atomic():
        connection.cursor().execute("select from orders_order for update")
        (blocked,) = race(accept)
    assert (answers([blocked]), blocked["Retry-After"]) == ({(409, "CONCURRENT_UPDATE"): 1}, "1")
    assert accept().status_code == 200


def test_units_reserved_while_a_batch_waited_for_the_order_are_released(shop):
    early, late = place(line("POT")), place(line("POT"))
    cancels = [
        Command(Order, m.Cancel("Why"), tenant=SHOP, id=early.id),
        Command(Order, m.Cancel("Why"), tenant=SHOP, key=late.key),
    ]
    with uncommitted(lambda: (set_stock("POT", 5), send(late, m.Accept()))):
        done = meanwhile(lambda: execute(cancels, wait=60))
        wait_for(someone_waits_for_a_lock)
    assert ([outcome.error for outcome in done.result()], stock("POT")) == ([None, None], (5, 0))


def test_an_order_that_appears_between_its_lock_and_its_load_is_locked(shop):
    def create():
        place(reference="new")
        sql("lock table actors_letter")  # The load reads this table and the lock does not.

    def is_free(order):
        unlocked = partial(sql, "select id from orders_order where id = %s for update skip locked", order.id)
        return bool(meanwhile(unlocked).result())

    def note(key):
        command = Command(Order, m.AddNote("Why"), tenant=SHOP, key=key, view=is_free)
        return execute([command], wait=60)[0].check().view

    def prepared_and_then_late():
        note(known.key)  # Or it would wait to prepare the load, and so before the lock.
        gate()
        return note("new")

    known, gate = place(), Gate()
    free = meanwhile(prepared_and_then_late)
    gate.reached()
    with uncommitted(create):
        gate.open()
        wait_for(someone_waits_for_a_lock)
    assert free.result() == b"false"


def test_a_return_that_is_ended_in_four_ways_at_once_pays_once(shop):
    for _ in range(3):
        order = in_state("DELIVERED")
        mugs = order.lines[0].id
        id = send(order, m.RequestReturn([m.UnitsToReturn(mugs, 3, "Too small")])).returns[0].id
        send(order, m.ReceiveItems(id, [m.ArrivedUnits(mugs, 3)]))
        ways = m.RefundReturn(id), m.Replace(return_id=id), m.Exchange(return_id=id, items=[line(quantity=2)])
        ways += (m.Refund("Too", lines=[m.Units(mugs, 3)]),)
        outcomes = race(*(partial(directly, order, way) for way in ways))
        assert sum(isinstance(outcome, Refused) for outcome in outcomes) == 3, outcomes
        new = Order.objects.filter(key__startswith=f"{order.key}-R")
        paid_out = sum(one.amount for one in send(order).refunds if one.status != "carried")
        assert (paid_out, [one.paid for one in new]) in [(1500, []), (0, [1500]), (500, [1000])]
        set_stock("MUG", 20)
