"""Random commands, facts and timeouts on a few orders that share some stock."""

import os
from collections import Counter
from contextlib import suppress
from functools import reduce
from operator import or_
from random import Random
from typing import get_args

import pytest
from django.db import transaction
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from actors import Refused, testing
from orders import facts
from orders import messages as m
from orders.admin.orders.work_queues import QUEUES
from orders.models import Order, Stock
from orders.models.location import locations_of
from orders.refusals import OutOfStock
from orders.services.audit import audit
from orders.services.configuration import configure
from orders.services.queries import each_order
from tests.orders.auditing import faults
from tests.orders.cast import SHOP, line, paid, place, send, set_stock
from tests.orders.inventing import invent

LOCATIONS = ["home", "depot", "store"]
RESERVING = "AWAITING_PAYMENT", "ACCEPTED", "PAID"
SKUS = ["MUG", "POT", "UNTRACKED"]
lines = st.builds(
    line,
    sku=st.sampled_from(SKUS),
    quantity=st.integers(1, 4),
    unit_price=st.sampled_from([0, 1, 333, 1000]),
    requires_shipping=st.sampled_from([True, True, True, False]),
)
extras = st.sampled_from([0, 0, 1, 100, 499])


def one_of(dice, rows):
    return dice.choice(rows).id if rows else 1


def some_units(dice, order):
    chosen = dice.sample(order.lines, dice.randint(1, len(order.lines)))
    return [m.Units(line.id, dice.choice([1, 1, 2, line.quantity or 1])) for line in chosen]


def some_amount(dice, order):
    return max(dice.choice([1, order.due - 1, order.due, order.due + 7, order.kept, order.kept // 2]), 1)


def maybe(dice, value):
    return dice.choice([value, None])


def some_return(dice, order):
    return dice.choice([one for one in order.returns if one.is_open])


def some_goods(dice, order):
    """To replace or exchange."""
    if not any(one.is_open for one in order.returns):
        return {"lines": [m.Units(one_of(dice, order.lines), 1)]}
    return {"return_id": some_return(dice, order).id, "missing": dice.choice(["wait", "advance", "keep"])}


#: Commands whose optional fields or likely values matter. Any other is made from its declaration.
MAKERS = {
    "pay": lambda d, o: m.Pay(o.due),
    "record_payment": lambda d, o: m.RecordPayment(some_amount(d, o), "transfer", f"bank-{d.randint(1, 6)}"),
    "write_off": lambda d, o: m.WriteOff("Small", bad_debt=d.random() < 0.5),
    "refund": lambda d, o: d.choice(
        [
            m.Refund("Goodwill", some_amount(d, o)),
            m.Refund("Broken", None, maybe(d, some_units(d, o)), d.random() < 0.4),
        ]
    ),
    "credit": lambda d, o: d.choice(
        [
            m.Credit("Goodwill", some_amount(d, o), payment=maybe(d, one_of(d, o.payments))),
            m.Credit("Broken", None, maybe(d, some_units(d, o)), d.random() < 0.4),
        ]
    ),
    "explain_refund": lambda d, o: m.ExplainRefund(
        one_of(d, [refund for refund in o.refunds if refund.unexplained]),
        *d.choice([["goodwill"], ["mistake"], ["goods"], ["goods", some_units(d, o)]]),
    ),
    "ship": lambda d, o: m.Ship(
        lines=maybe(d, some_units(d, o)), location=d.choice([None, None, None, d.choice(LOCATIONS)])
    ),
    "move_reservation": lambda d, o: m.MoveReservation(d.choice(LOCATIONS), maybe(d, some_units(d, o))),
    "receive_return": lambda d, o: m.ReceiveReturn(
        *d.choice([(None, None), (some_units(d, o), None), (None, one_of(d, o.shipments))]),
        restock=d.random() < 0.5,
        refund=d.random() < 0.5,
    ),
    "request_return": lambda d, o: m.RequestReturn([m.UnitsToReturn(one_of(d, o.lines), d.choice([1, 1, 2]), "Why")]),
    "receive_items": lambda d, o: m.ReceiveItems(
        (one := some_return(d, o)).id, [m.ArrivedUnits(one.lines[0].id, 1, d.randint(0, 1))]
    ),
    "refund_return": lambda d, o: m.RefundReturn(some_return(d, o).id, d.random() < 0.3, fee=d.choice([0, 0, 50])),
    "replace": lambda d, o: m.Replace(**some_goods(d, o)),
    "exchange": lambda d, o: m.Exchange(**some_goods(d, o), items=[line(d.choice(SKUS), 1, d.choice([0, 333, 2000]))]),
    "recall": lambda d, o: m.Recall("Why", cancel=d.random() < 0.5),
    "release": lambda d, o: m.Release(one_of(d, o.open_holds)),
    "edit_address": lambda d, o: m.EditAddress(name="Somebody Else"),
    "edit_lines": lambda d, o: m.EditLines([m.NewQuantity(one_of(d, o.lines), d.randint(0, 5))]),
}


def make(name, dice, order):
    return MAKERS[name](dice, order) if name in MAKERS else invent(Order.actor_type.commands[name], order, dice)


def some_payment(dice, order):
    return (
        "stripe",
        [dice.choice([payment.reference for payment in order.payments] or ["pi_0"])],
        some_amount(dice, order),
    )


def some_parcel(dice, order):
    return one_of(dice, order.shipments), dice.choice(["", "", "T2"])


#: How to make each fact. None of them may be refused.
FACTS = {
    "payment_confirmed": lambda d, o: facts.PaymentConfirmed(
        "stripe", [f"pi_{o.id}_{d.randint(1, 3)}"], some_amount(d, o), d.choice(["EUR", "EUR", "EUR", "USD"])
    ),
    "payment_declined": lambda d, o: facts.PaymentDeclined(),
    "refund_reported": lambda d, o: facts.RefundReported(
        *some_payment(d, o), d.choice(["succeeded", "failed", "pending"]), f"re_{d.randint(1, 2)}"
    ),
    "dispute_reported": lambda d, o: facts.DisputeReported(
        *some_payment(d, o), d.choice(get_args(facts.DisputeState)), f"dp_{d.randint(1, 2)}"
    ),
    "parcel_scanned": lambda d, o: facts.ParcelScanned(*some_parcel(d, o), d.choice(["in_transit", "announced"])),
    "parcel_troubled": lambda d, o: facts.ParcelTroubled(*some_parcel(d, o), d.choice(["failed", "returning"])),
    "parcel_delivered": lambda d, o: facts.ParcelDelivered(*some_parcel(d, o)),
}
#: These go through with any well-formed values. A run must see each of them applied, and each command of `MAKERS`.
PLAIN = {"request_payment", "extend_deadline", "accept", "void_payment", "confirm_refund", "fail_refund", "cancel"}
PLAIN |= {"cancel_remainder", "deliver", "deliver_parcel", "correct_tracking", "resend_parcel", "refund_parcel"}
PLAIN |= {"approve_return", "decline_return", "withdraw_return"}
PLAIN |= {"hold", "add_note", "reorder"}
PLAIN |= {"send_to_warehouse", "confirm_recall", "withdraw_recall", "add_box"}
#: These move an order on, so they come up more often than those that end it or change nothing.
LIKELY = {"pay": 3, "ship": 9, "accept": 2, "refund": 3, "release": 3, "receive_return": 2, "edit_lines": 2}
#: What an order must have been sent before it takes some of the rarer ones.
LEADS_TO = {
    "request_payment": ["extend_deadline", "payment_declined"],
    "payment_confirmed": ["refund_reported", "dispute_reported", "explain_refund"],
    "refund_reported": ["explain_refund"],
    "request_return": ["approve_return", "decline_return", "withdraw_return", "receive_items", "refund_return"],
    "receive_items": ["refund_return"],
    "send_to_warehouse": ["recall", "confirm_recall", "withdraw_recall"],
    "recall": ["confirm_recall", "withdraw_recall"],
    "ship": ["cancel_remainder", "deliver", "parcel_scanned", "parcel_troubled", "parcel_delivered"],
}


def finish(order):
    """What staff would do to be done with the order, using only the commands that it offers."""
    for _ in range(40):
        offered = order.actor_type.actions(order)
        if "confirm_recall" in offered:
            command = m.ConfirmRecall()
        elif "confirm_refund" in offered:
            command = m.ConfirmRefund(next(refund.id for refund in order.refunds if refund.awaits_staff))
        elif order.owed:
            command = m.Refund("Owed", order.owed)
        elif "withdraw_return" in offered:
            command = m.WithdrawReturn(next(one.id for one in order.returns if one.awaited))
        elif "refund_return" in offered:
            command = m.RefundReturn(next(one.id for one in order.returns if one.is_open))
        elif "cancel" in offered:
            command = m.Cancel("Done")
        elif "cancel_remainder" in offered:
            command = m.CancelRemainder("Done")
        elif order.open_holds:
            command = m.Release(next(hold.id for hold in order.open_holds if hold.kind != "stock"))
        elif "deliver" in offered:
            command = m.Deliver()
        elif order.due:
            command = m.RecordPayment(order.due, "cash", f"last-{order.version}")
        else:
            return
        send(order, command)
    raise AssertionError(f"{order} cannot be finished")


def needs_nobody(order):
    """All that is left of it is up to the customer, who has a deadline, or up to the carrier."""
    refunds_done = not any(refund.status == "requested" or refund.unexplained for refund in order.refunds)
    if order.open_holds or order.owed or not refunds_done or any(one.status == "trouble" for one in order.shipments):
        return False
    if any(one.is_open for one in order.returns):
        return False
    if order.status == "AWAITING_PAYMENT":
        return bool(order.deadline_at and order.customer.email)
    return order.status in ("SHIPPED", "DELIVERED", "CANCELLED", "RETURNED") and not order.due


def change_stock(dice):
    """A count is most often of a location that has something reserved."""
    stock, (here, there), units = (
        dice.choice(Stock.objects.order_by("id")),
        dice.sample(LOCATIONS, 2),
        dice.randint(1, 5),
    )
    busiest = max(stock.by_location(locations_of(SHOP)), key=lambda pair: pair[1].reserved)[0].name
    changes = [m.AdjustStock(units, here)] * 2 + [m.SetStock(units - 1, busiest), m.TransferStock(here, there, units)]
    with suppress(OutOfStock):
        stock.self_ref.ask(dice.choice(changes))


def workers_run():
    """Afterwards an order has all of its units, or is on hold and could not have them."""
    testing.drain()
    assert not Stock.objects.filter(short__gt=0).exists()
    free = {stock.key: stock.on_hand - stock.reserved for stock in Stock.objects.all()}
    for order in each_order(Order.objects.filter(status__in=RESERVING).values_list("id", flat=True)):
        lacking = Counter()
        for one in order.lines:
            lacking[one.sku] += one.to_ship - one.reserved if one.sku in free else 0
        waits = any(hold.kind == "stock" for hold in order.open_holds)
        assert waits == (lacking.total() > 0) == any(units > free.get(sku, 0) for sku, units in lacking.items())


class Lives(RuleBasedStateMachine):
    clock = None
    applied = set()

    def __init__(self):
        super().__init__()
        self.transaction = transaction.atomic()
        self.transaction.__enter__()
        self.supplied = {}

    @initialize(
        first=st.lists(lines, min_size=1, max_size=3),
        second=st.lists(lines, min_size=1, max_size=2),
        more=st.tuples(extras, extras, extras),
        mugs=st.integers(0, 12),
        spread=st.booleans(),
    )
    def open_shop(self, first, second, more, mugs, spread):
        set_stock("MUG", mugs // 2 if spread else mugs)
        set_stock("POT", 3 if spread else 20)
        for sku, units, location in [("MUG", mugs // 2, "depot"), ("POT", 2, "depot"), ("POT", 15, "store")] * spread:
            Stock.ref(sku, tenant=SHOP).ask(m.SetStock(units, location))
        shipping, tax, discount = more
        goods = sum(line.quantity * line.unit_price for line in first)
        place(*first, shipping=shipping, tax=tax, discount=min(discount, goods + shipping + tax))
        place(*second, email="")

    @rule(dice=st.randoms(use_true_random=True), times=st.integers(4, 10))
    def commands(self, dice, times):
        order = dice.choice(list(Order.objects.order_by("id")))
        if order.status not in ("NEW", "ACCEPTED", "PAID") and dice.random() < 0.5:
            order = place(line(quantity=2), line("POT", 4, 333), tax=7)
        for _ in range(times):
            offered = order.actor_type.actions(order)
            (name,) = dice.choices(offered, [self.weight(name) for name in offered])
            before = order.version
            try:
                send(order, make(name, dice, order))
                self.applied.add(name)
            except Refused:
                assert send(order).version == before
            if dice.random() < 0.4:
                self.report(dice, order)

    def weight(self, name):
        """One that has never gone through is favoured, and so are those that lead to it, so no seed leaves it out."""
        wanted = {name, *LEADS_TO.get(name, ())} - self.applied
        return LIKELY.get(name, 1) + 20 * bool(wanted)

    @rule(dice=st.randoms(use_true_random=True))
    def reports(self, dice):
        for order in Order.objects.order_by("id"):
            self.report(dice, order)

    def report(self, dice, order):
        (name,) = dice.choices(list(FACTS), [self.weight(name) for name in FACTS])
        before = order.version
        verdict = order.self_ref.ask(FACTS[name](dice, order))
        assert (send(order).version > before) == (verdict.status == "applied")
        self.applied |= {name} if verdict.status == "applied" else set()

    @rule(days=st.sampled_from([1, 8]))
    def time_passes(self, days):
        self.clock.advance(days=days)
        workers_run()

    @rule(dice=st.randoms(use_true_random=True))
    def stock_changes(self, dice):
        """Half of the time the worker is late, so that the next commands meet what it has yet to put right."""
        change_stock(dice)
        if dice.random() < 0.5:
            workers_run()

    @invariant()
    def everything_adds_up(self):
        assert faults() == []

    @invariant()
    def no_order_waits_for_nothing(self):
        for order in Order.objects.all():
            if order.status in ("NEW", "AWAITING_PAYMENT", "ACCEPTED"):
                assert order.due or not order.paid, "It is paid for, and not PAID."
            if order.status == "SHIPPED":
                assert order.open_parcels
            if order.status in ("CANCELLED", "RETURNED"):
                assert all(hold.kind == "dispute" for hold in order.open_holds)

    def an_order_that_needs_someone_is_in_a_queue(self):
        anywhere = reduce(or_, (queue.condition() for queue in QUEUES.values()))
        for order in each_order(
            Order.objects.exclude(id__in=Order.objects.filter(anywhere)).values_list("id", flat=True)
        ):
            assert needs_nobody(order)

    def teardown(self):
        try:
            if not transaction.get_rollback():
                workers_run()
                self.an_order_that_needs_someone_is_in_a_queue()
                for order in Order.objects.all():
                    finish(order)
                    assert order.status in ("DELIVERED", "CANCELLED", "RETURNED")
                    assert order.kept == order.total - order.credited - order.written_off
                assert list(audit()) == []
                assert not Stock.objects.exclude(reserved=0, awaited=0).exists()
        finally:
            transaction.set_rollback(True)
            self.transaction.__exit__(None, None, None)


@pytest.mark.timeout(600)
def test_audit_stays_clean_and_staff_can_finish_every_order(shop, clock):
    assert set(MAKERS) <= set(Order.actor_type.commands)
    assert set(FACTS) == {name for name, cls in Order.actor_type.messages.items() if issubclass(cls, facts.Fact)}
    configure(SHOP, "".join(f"[locations.{name}]\n" for name in LOCATIONS))
    Lives.clock = clock
    options = settings(
        max_examples=24,
        stateful_step_count=16,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    # What Hypothesis makes of a seed changes with the code, so one that misses a message is followed by the next.
    for number in range(1, 4):
        run_state_machine_as_test(seed(number)(Lives), settings=options)
        if not (never := (MAKERS.keys() | FACTS.keys() | PLAIN) - Lives.applied):
            break
    assert not never


@pytest.mark.parametrize("number", range(int(os.environ.get("STOCK_LIVES", "1"))))
def test_scarce_stock_adds_up_whatever_orders_counts_and_warehouses_do(shop, number):
    """The lives above seldom run short. Here all is about a few units, and each unit on hand is accounted for."""
    configure(SHOP, "".join(f"[locations.{name}]\n" for name in LOCATIONS))
    dice, orders = Random(number), []
    for sku in "MUG", "POT":
        set_stock(sku, 6)
    for _ in range(150):
        if (roll := dice.random()) < 0.25:
            change_stock(dice)
        elif roll < 0.35:
            workers_run()
        elif roll < 0.5 or not orders:
            orders.append(paid(*(line(dice.choice(SKUS), dice.randint(1, 3)) for _ in range(dice.randint(1, 3)))))
        else:
            order = send(dice.choice(orders))
            names = [name for name in order.actor_type.actions(order) if name in ABOUT_STOCK]
            before, theirs = unshipped_and_shipped(order), bool(order.open_handovers)
            with suppress(Refused):
                send(order, make(dice.choice(names), dice, order))
            # A warehouse may ship units that it has counted as missing.
            assert theirs or unshipped_and_shipped(order) == before
            orders = [one for one in orders if one.status == "PAID"]
        assert faults() == []
    workers_run()


ABOUT_STOCK = {"ship", "cancel", "refund", "edit_lines", "release", "move_reservation"}
ABOUT_STOCK |= {"send_to_warehouse", "confirm_recall"}


def unshipped_and_shipped(order):
    on_hand = sum(Stock.objects.values_list("on_hand", flat=True))
    return on_hand + sum(one.shipped for one in order.lines if one.sku != "UNTRACKED")
