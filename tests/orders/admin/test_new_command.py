"""A command that the back office has never heard of."""

from dataclasses import dataclass
from random import Random
from typing import Literal

import pytest
from django.apps import apps

from actors import Effects, receives
from actors.after_migrate import create_permissions
from actors.declare.registry import ActorType
from actors.testing import check_table
from orders.admin.commands import sharing
from orders.admin.settings import roles
from orders.messages import OrderMessage
from orders.models import Order
from orders.rules.money import journal
from orders.values import Amount, Reason
from tests.orders.admin.staff import Staff, text
from tests.orders.admin.test_bulk import run
from tests.orders.cast import in_state, place, sample, send
from tests.orders.test_lifecycle import TABLE
from tests.orders.test_random_lives import make


@dataclass(frozen=True)
class GiftWrap(OrderMessage):
    """Wrap it up, for a fee."""

    reason: Reason
    paper: Literal["plain", "gold"] = "plain"
    fee: Amount = 100


def gift_wrap(self, msg: GiftWrap) -> Effects:
    journal.post(self, journal.SALE, msg.fee * (2 if msg.paper == "gold" else 1))
    return []


@pytest.fixture(autouse=True)
def declared(db, monkeypatch):
    monkeypatch.setattr(Order, "gift_wrap", receives(gift_wrap), raising=False)
    fresh = ActorType(Order)
    for table in "handlers", "messages", "commands", "info":
        monkeypatch.setattr(Order.actor_type, table, getattr(fresh, table))
    create_permissions(apps.get_app_config("orders"))
    roles.install()
    sharing.possible.cache_clear()
    yield
    sharing.possible.cache_clear()


def test_it_gets_a_button_a_form_a_preview_and_a_timeline_entry(manager):
    order = place()
    assert "Gift wrap" in text(manager.order(order))
    assert manager.preview(order, "gift_wrap") == "This changes the total from EUR 15.00 to EUR 16.00."
    assert "Gift wrap by mia" in text(manager.do(order, "gift_wrap", reason="Birthday", paper="gold", fee="2,50"))
    assert order.total == 2000


def test_it_gets_a_bulk_action(manager):
    order = place()
    run(manager, "gift_wrap", order, reason="Christmas", paper="gold")
    assert send(order).total == 1700


def test_it_goes_to_the_role_that_its_fields_suggest(shop):
    order = place()
    assert {role for role in roles.ROLES if "gift_wrap" in Staff(role, shop).order(order).context["can"]} == {
        "finance",
        "manager",
    }


def test_the_other_tests_can_send_it_without_being_told_of_it(shop):
    check_table(Order, TABLE, in_state, sample, or_as_declared=True)
    order = place()
    assert send(order, make("gift_wrap", Random(1), order)).total == 1600
