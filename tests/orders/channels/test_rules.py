"""A shop's own rules, on the orders of its store."""

from dataclasses import replace

from actors import Refused
from orders import messages as m
from orders.extending import guard
from orders.rules import additions
from tests.orders.cast import ADDRESS
from tests.orders.channels.scripted import parcel


def reasons(order):
    return [hold.reason for hold in order.open_holds]


def test_a_rule_holds_what_the_store_has_yet_to_send(script, shop):
    shop.hold_rules.create(reason="Large", total_above=0)
    sent = {"1": [], "2": [parcel(2)], "3": [parcel(3)], "4": [parcel()]}
    orders = [script.shows(id, fulfilments=parcels) for id, parcels in sent.items()]
    assert [(order.status, len(order.holds)) for order in orders] == [("PAID", 1)] * 2 + [("SHIPPED", 0)] * 2


def test_an_edit_in_the_store_can_meet_a_rule(script, shop):
    shop.hold_rules.create(reason="Abroad", countries_except="DE")
    assert reasons(script.shows()) == []
    assert reasons(script.edits(shipping_address=replace(ADDRESS, country="FR"))) == ["Abroad"]


def test_no_guard_refuses_what_the_store_reports(script, monkeypatch):
    monkeypatch.setattr(additions, "added", additions.Added())
    guard(m.OrderMessage, Refused)(lambda order: False)
    assert (script.shows().status, script.shows(fulfilments=[parcel()]).status) == ("PAID", "SHIPPED")
