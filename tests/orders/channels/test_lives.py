"""Both sides act on one order at random, and it is read at random moments."""

import os
from contextlib import suppress
from dataclasses import replace
from random import Random

import pytest

from actors import Refused
from actors.models import DeadLetter, OutboxJob
from actors.testing import drain
from orders import messages as m
from orders.channels import desk
from orders.channels.base import StoreRefused
from orders.channels.snapshot import RefundedPart
from tests.orders.cast import send, set_stock, units
from tests.orders.channels.scripted import Scripted, by_card, mugs, parcel, refund, sale

LIVES = int(os.environ.get("CHANNEL_LIVES") or 6)


def left_there(theirs):
    return sum(one.amount for one in theirs.payments) - sum(one.amount for one in theirs.refunds)


def act_there(script, dice, id):
    theirs, name = script.orders[id], str(dice.random())
    refunded = sum(part.quantity for one in theirs.refunds for part in one.parts)
    amount = dice.choice([1, 500, 1000, 1190, left_there(theirs)])
    part = RefundedPart(line="a", quantity=dice.randint(0, 1), amount=min(amount, 1190), tax=min(amount, 1190) // 7)
    paying_back = refund(amount, id=name, parts=dice.choice([[], [part], [replace(part, returned=True)]]))
    changes = [
        {"payments": theirs.payments or [by_card(theirs.sale.total, id=name)]},
        {"accepted": True},
        {"sale": sale(mugs(max(dice.randint(1, 5), refunded)), created_at=theirs.sale.created_at)},
        {"fulfilments": [*theirs.fulfilments, parcel(dice.choice([1, None]), id=name)]},
        {"refunds": [*theirs.refunds, paying_back]} if 0 < amount <= left_there(theirs) else {},
        {"cancelled": dice.random() < 0.5},
    ]
    script.has(id, **dice.choices(changes, [4, 1, 2, 2, 4, 1])[0])


def act_here(script, dice, id, order):
    commands = [
        m.Ship("DHL", str(dice.random()), dice.choice([None, [m.Packed(id=order.lines[0].id, quantity=1)]])),
        m.Refund("Why", dice.choice([500, 1190])),
        m.Refund("Why", lines=units(order, 1)),
        m.ReceiveReturn(units(order, 1), restock=True, refund=dice.random() < 0.5),
        m.EditLines([m.NewQuantity(order.lines[0].id, 2)]),
        m.SendToWarehouse(),
        m.ConfirmRecall(),
        m.Cancel("Why"),
    ]
    with suppress(Refused):
        if order.open_holds and dice.random() < 0.5:
            dice.choice([desk.take_theirs, desk.keep_ours])(script.link(id), "kim")
        else:
            send(order, dice.choices(commands, [4, 3, 3, 2, 1, 1, 2, 1])[0])


@pytest.mark.timeout(60 + 5 * LIVES)
def test_every_refund_is_on_both_sides_once_and_a_further_read_changes_nothing(script, monkeypatch):
    def within_what_is_left(store, order, asked, write=Scripted.write_refund):
        if asked.amount > left_there(order):
            raise StoreRefused("Too much.")
        write(store, order, asked)

    monkeypatch.setattr(Scripted, "write_refund", within_what_is_left)
    set_stock("MUG", 5 * LIVES)
    for id in map(str, range(LIVES)):
        dice = Random(id)
        order = script.shows(id, **dice.choice([{}, {}, {"payments": []}]))
        for _ in range(10):
            if dice.random() < 0.5:
                act_there(script, dice, id)
            else:
                act_here(script, dice, id, order)
            order = script.read(id) if dice.random() < 0.5 else send(order)
        order, theirs = script.read(id), script.orders[id]
        assert (id, script.link(id).problem, list(OutboxJob.objects.values_list("error"))) == (id, "", [])
        through_store = [one.amount for one in order.refunds if one.status == "succeeded"]
        assert (id, sorted(through_store)) == (id, sorted(one.amount for one in theirs.refunds))
        assert (id, order.paid) == (id, sum(one.amount for one in theirs.payments))
        writes = len(script.writes)
        assert (id, script.shows(id).version, len(script.writes)) == (id, order.version, writes)
    drain()
    assert not DeadLetter.objects.exists()
