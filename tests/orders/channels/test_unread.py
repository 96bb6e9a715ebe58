"""An order must not ship as it was while the store has a change that cannot be taken in."""

from unittest import mock

import pytest

from orders import messages as m
from orders import refusals
from orders.channels.base import Unreadable
from tests.orders.cast import send
from tests.orders.channels.scripted import Scripted, mugs, parcel
from tests.orders.channels.world import held_for


def untranslatable(script):
    with mock.patch.object(Scripted, "read", side_effect=Unreadable("It makes no sense.")):
        return script.read()


def wrong_total(script):
    return script.edits(mugs(2), total=1)


@pytest.mark.parametrize("fail", [untranslatable, wrong_total])
def test_it_is_held_once_until_a_read_works(script, fail):
    order = script.shows()
    assert [len(held_for(fail(script))) for _ in range(2)] == [1, 1]
    with pytest.raises(refusals.OnHold):
        send(order, m.Ship("DHL", "T1"))
    order = script.edits(mugs(2))
    assert (held_for(order), order.units_to_ship, script.link().problem) == ([], 2, "")


def test_a_release_by_staff_stands(script):
    script.shows()
    order = untranslatable(script)
    send(order, m.Release(order.open_holds[0].id))
    assert held_for(untranslatable(script)) == []


def test_one_that_has_left_is_not_held(script):
    script.shows(fulfilments=[parcel(3)])
    assert held_for(untranslatable(script)) == []
