"""The checker passes a sound record, and each way of spoiling that record fails the check that is meant for it."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest

from trials.cards import Staged
from trials.checks import judge
from trials.client import Done, Notes
from trials.evidence import Evidence, Order, Version
from trials.faults import Faults
from trials.rig.receivers import Delivery, Mail

SHOP, API = "boutique", "API key trial"
START = datetime(2030, 1, 1, tzinfo=UTC)
DEADLINE = START + timedelta(seconds=5)


def sound():
    """Order 1 is paid, shipped and partly refunded. Order 2 lapses. Then come an outage, and a restore that loses 5."""
    new = {"lines": [{"sku": "MUG", "quantity": 3}]}
    steps = [
        (1, "create", "NEW", "created", new | {"reference": "A", "email": "ada@example.com"}),
        (1, "pay", "PAID", "paid", {"amount": 3000}),
        (1, "ship", "SHIPPED", "shipped", {}),
        (1, "refund", "SHIPPED", "refund_requested", {"amount": 100, "reason": "T1"}),
        (2, "create", "NEW", "created", new | {"reference": "B"}),
        (2, "request_payment", "AWAITING_PAYMENT", "payment_requested", {"deadline_at": DEADLINE.isoformat()}),
        (2, "payment_timeout", "CANCELLED", "cancelled", None),
    ]
    notes = Notes(done=[Done(SHOP, 0, 1, "adjust_stock", {"sku": "MUG", "delta": 10})], repeats=[("k", b"1", b"1")])
    history, feed = {1: [], 2: []}, notes.feeds.setdefault(SHOP, [])
    for n, (order, command, status, event, fields) in enumerate(steps, 1):
        version, source = len(history[order]), history[order][-1].status if history[order] else ""
        by, at = ("timer", DEADLINE) if fields is None else (API, START)
        history[order].append(Version(version, command, source, status, by, (fields or {}).get("reason", ""), at))
        feed.append({"position": n, "id": n, "order": order, "version": version, "type": f"order.{event}"})
        if fields is not None:
            notes.done.append(Done(SHOP, order, version, command, fields))
    for n, version, delta, on_hand in (8, 1, 10, 10), (9, 3, -3, 7):
        data = {"sku": "MUG", "delta": delta, "on_hand": on_hand}
        feed.append({"position": n, "id": n, "order": None, "version": version, "type": "stock.changed", "data": data})
    feed.append(
        {"position": 900, "id": 900, "order": None, "version": 0, "type": "feed.restored", "data": {"after": 9}}
    )
    unpaid = Order("AWAITING_PAYMENT", 1, 0, 0, 0, 0)
    return Evidence(
        notes=notes,
        orders={1: Order("SHIPPED", 3, 3000, 100, 3000, 100), 2: Order("CANCELLED", 2, 0, 0, 0, 0)},
        history=history,
        stock={(SHOP, "MUG"): 7},
        events={SHOP: [event["id"] for event in feed]},
        fired_again=[],
        deliveries=[Delivery(SHOP, n, f"evt_{n}", b"", True, accepted=True) for n in (1, 2, 2, 3, 4, 5, 6, 7)],
        mails=[Mail(SHOP, kind, "A", kind) for kind in ("paid", "paid", "shipped", "refund")],
        dead_letters=[],
        backlog={},
        audit=[],
        staged=Staged({3: True, 4: False}, lost={5: 404}, orphans=["pi_5"], heirs={900: True}),
        card_orders={3: Order("PAID", 2, 3000, 0, 3000, 0), 4: unpaid._replace(status="CANCELLED"), 900: unpaid},
        card_deliveries=[Delivery("cards", 1, "evt_lost", b"lost", True)],
        payments={"pi_3"},
    )


def alter(items, at, /, **changes):
    item = items[at]
    items[at] = item._replace(**changes) if isinstance(item, tuple) else replace(item, **changes)


def swap_events(seen):
    first, second = seen.notes.feeds[SHOP][1:3]
    for name in "version", "type":
        first[name], second[name] = second[name], first[name]


SPOILT = [
    ("commands", "lost", lambda s: s.history[1].pop()),
    ("commands", "lost", lambda s: (s.history.pop(2), s.orders.pop(2))),
    ("commands", "nobody was told", lambda s: s.history[1].append(s.history[1][-1]._replace(version=4))),
    ("commands", "each of its versions once", lambda s: alter(s.orders, 1, version=2)),
    ("commands", "was paid 3000", lambda s: alter(s.orders, 1, payments=6000)),
    ("commands", "should have refunded 100", lambda s: alter(s.orders, 1, refunded=200, refunds=200)),
    ("commands", "should have 7 on hand", lambda s: s.stock.update({(SHOP, "MUG"): 4})),
    ("commands", "another answer", lambda s: s.notes.repeats.append(("k", b"200", b"409"))),
    ("effects", "never arrived", lambda s: alter(s.deliveries, 0, accepted=False)),
    ("effects", "not asked for", lambda s: s.deliveries.append(replace(s.deliveries[0], shop="wholesale", key="x"))),
    ("effects", "differ in key or body", lambda s: alter(s.deliveries, 2, key="another")),
    ("effects", "differ in key or body", lambda s: alter(s.deliveries, 2, digest=b"another")),
    ("effects", "names two events", lambda s: alter(s.deliveries, 0, key="evt_7")),
    ("effects", "bad signature", lambda s: alter(s.deliveries, 0, signed=False)),
    ("effects", "back to", lambda s: s.deliveries.reverse()),
    ("effects", "never arrived", lambda s: s.mails.pop()),
    ("effects", "one key too many", lambda s: alter(s.mails, 0, key="another")),
    ("effects", "dead letter", lambda s: s.dead_letters.append("mail")),
    ("effects", "never got done", lambda s: s.backlog.update(jobs=1)),
    ("feed", "a gap", lambda s: s.notes.feeds[SHOP].pop(2)),
    ("feed", "a gap", lambda s: s.notes.feeds[SHOP][-1].update(data={"after": 10})),
    ("feed", "other events than are stored", lambda s: s.events[SHOP].append(10)),
    ("feed", "has 0 events", lambda s: (s.notes.feeds[SHOP].pop(6), s.events[SHOP].pop(6))),
    ("feed", "came twice", lambda s: s.notes.feeds[SHOP].append(s.notes.feeds[SHOP][6] | {"position": 901})),
    ("feed", "no version in its shop", lambda s: s.notes.feeds.update(wholesale=s.notes.feeds[SHOP][:1])),
    ("feed", "back to", swap_events),
    ("feed", "('MUG', 1, 10) has 0 events", lambda s: s.notes.feeds[SHOP][7].update(version=2)),
    ("feed", "come to 7, and say 8", lambda s: s.notes.feeds[SHOP][8]["data"].update(on_hand=8)),
    ("feed", "end at 10, and it has 7", lambda s: s.notes.feeds[SHOP].pop(8)),
    ("deadlines", "stopped waiting 0 times", lambda s: s.history[2].pop()),
    ("deadlines", "timed out 2 times", lambda s: s.history[2].append(s.history[2][-1])),
    ("deadlines", "got payment_timeout at", lambda s: alter(s.history[2], 2, at=START)),
    ("deadlines", "got pay at", lambda s: alter(s.history[2], 2, command="pay", status="PAID")),
    ("deadlines", "days to go", lambda s: s.notes.done[-1].fields.clear()),
    ("deadlines", "came again", lambda s: s.fired_again.append("B")),
    ("outages", "should be PAID", lambda s: alter(s.card_orders, 3, status="CANCELLED")),
    ("outages", "3000 refunded", lambda s: alter(s.card_orders, 3, refunded=3000)),
    ("outages", "should be CANCELLED", lambda s: alter(s.card_orders, 4, status="AWAITING_PAYMENT")),
    ("outages", "Stripe refunded", lambda s: s.staged.refunded.update(pi_3=3000)),
    ("restores", "its id given out again", lambda s: s.card_orders.update({5: s.card_orders[900]})),
    ("restores", "answered 303", lambda s: s.staged.lost.update({5: 303})),
    ("restores", "was booked", lambda s: s.payments.add("pi_5")),
    ("restores", "missed order 900", lambda s: s.staged.heirs.update({900: False})),
    ("restores", "webhook id evt_lost", lambda s: alter(s.deliveries, 0, key="evt_lost")),
    ("audit", "broken", lambda s: s.audit.append("broken")),
    ("answers", "500", lambda s: s.notes.wrong_answers.append("500")),
]


def test_a_sound_record_passes_with_its_repeats():
    assert judge(sound()) == {}


@pytest.mark.parametrize(("check", "words", "spoil"), SPOILT)
def test_a_spoilt_record_fails_its_check(check, words, spoil):
    spoil(seen := sound())
    assert words in " ".join(judge(seen)[check])


def test_the_seed_fixes_the_schedule_and_each_round_has_every_fault():
    def schedule(seed):
        faults = Faults(Mock(), seed)
        return [next(faults.schedule).__name__ for _ in range(24)]

    assert schedule(1) == schedule(1) != schedule(2)
    assert len(set(schedule(1)[:12])) == len(set(schedule(1)[12:])) == 12
