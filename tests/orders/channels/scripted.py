"""A kind of store for what the stand-ins cannot readily be brought to show."""

from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from actors.testing import drain
from orders.channels import reading
from orders.channels.base import Change, Page, Store
from orders.channels.snapshot import Fulfilment, RefundedPart, StoreOrder, StorePayment, StoreRefund
from orders.messages import Create
from orders.models import ChannelOrder, Order
from tests.orders.cast import ADDRESS, SHOP, line
from tests.orders.channels.world import connect

SCRIPTS = {}


def mugs(quantity=3, **more):
    """EUR 11.90 each."""
    return line("MUG", quantity, 1000, **{"tax": 190 * quantity, "tax_rate": "19", "external_id": "a"} | more)


def sale(*lines, **more):
    values = {"email": "ada@example.com", "name": "Ada Example", "shipping_address": ADDRESS}
    values |= {"currency": "EUR", "lines": list(lines) or [mugs()], "created_at": timezone.now()} | more
    return Create(**{"total": sum(one.quantity * one.unit_price + one.tax for one in values["lines"])} | values)


def by_card(amount=3570, id="p1"):
    return StorePayment(id=id, amount=amount, method="card", provider="stripe", references=[f"pi_{id}", f"ch_{id}"])


def refund(amount, units=0, id="r1", **more):
    parts = [RefundedPart(line="a", quantity=units, amount=1190 * units, tax=190 * units)] if units else []
    return StoreRefund(**{"id": id, "amount": amount, "parts": parts, "at": timezone.now()} | more)


def parcel(units=None, id="f1", **more):
    return Fulfilment(**{"id": id, "units": units and {"a": units}, "at": timezone.now()} | more)


class Script:
    """Its order 1 has three mugs, and is paid by card."""

    def __init__(self, name="web", shop=SHOP):
        self.channel = connect(name, {"kind": "scripted", "url": f"https://{name}.example"}, shop)
        self.orders, self.writes, self.errors = {}, [], []
        SCRIPTS[self.channel.id] = self

    def has(self, id="1", **values):
        """The store changes, and nobody is told."""
        was = self.orders.get(id) or StoreOrder(
            id=id, number=f"100{id}", updated_at=timezone.now(), sale=sale(), payments=[by_card(id=f"p{id}")]
        )
        self.orders[id] = replace(was, **{"updated_at": was.updated_at + timedelta(seconds=1)} | values)

    def shows(self, id="1", **values):
        self.has(id, **values)
        return self.read(id)

    def edits(self, *lines, **more):
        return self.shows(sale=sale(*lines, created_at=self.orders["1"].sale.created_at, **more))

    def read(self, id="1"):
        reading.read(self.channel, id)
        drain()
        return Order.objects.filter(in_store__channel=self.channel, in_store__store_id=id).first()

    def link(self, id="1"):
        return ChannelOrder.objects.get(channel=self.channel, store_id=id)


class Scripted(Store):
    @property
    def script(self):
        return SCRIPTS[self.channel.id]

    def read(self, id):
        return self.script.orders.get(id)

    def changes(self, since, cursor=""):
        return Page([Change(one.id, one.sale.created_at, one.updated_at) for one in self.script.orders.values()])

    def count(self, placed_from, placed_before):
        return sum(placed_from <= one.sale.created_at < placed_before for one in self.script.orders.values())

    def _write(self, what, order, **values):
        if self.script.errors:
            raise self.script.errors.pop(0)
        self.script.writes.append(what)
        self.script.has(order.id, **values)

    def write_parcel(self, order, sent):
        made = Fulfilment(
            id=sent.key, key=sent.key, at=timezone.now(), units=sent.units, tracking_number=sent.tracking_number
        )
        self._write(sent, order, fulfilments=[*(one for one in order.fulfilments if one.id != sent.fulfilment), made])

    def write_cancellation(self, order):
        self._write("cancellation", order, cancelled=True)

    def write_refund(self, order, asked):
        made = refund(asked.amount, id=asked.key, key=asked.key, parts=asked.parts)
        self._write(asked, order, refunds=[*order.refunds, made])

    def prompted(self, body, headers):
        raise NotImplementedError

    test = register_webhooks = link = prompted
