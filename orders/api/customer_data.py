"""All that a shop has stored about a customer, as one JSON document that can be handed to them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from django.utils import timezone

from orders import details
from orders.api import bodies
from orders.models import ChannelOrder, Order, SentMail, UnmatchedPayment
from orders.models.channels import DETAIL
from orders.services import queries
from orders.services.erasure.traces import Findings, ids_of


class Step(msgspec.Struct):
    """Without who took it, which is personal to staff."""

    at: datetime
    command: str
    status: str
    reason: str
    #: The customer's details that this step replaced.
    former_details: dict[str, Any]


class Mail(msgspec.Struct):
    kind: str
    sent_at: datetime


class TheirOrder(msgspec.Struct):
    order: bodies.Order
    history: list[Step]
    mails: list[Mail]
    #: What its store has said of the customer, where that conflicts with the order.
    details_in_store: dict[str, str]


class TheirPayment(msgspec.Struct):
    amount: int
    currency: str
    received_at: datetime
    reference: str
    payer: str
    purpose: str


class CustomerData(msgspec.Struct):
    """Amounts are in minor units."""

    shop: str
    email: str
    exported_at: datetime
    #: As their bank or provider reported them.
    payments: list[TheirPayment]
    orders: list[TheirOrder]


def document(findings: Findings) -> Iterator[bytes]:
    """A `CustomerData`, an order at a time. It holds only what is certainly theirs, since it leaves the shop."""
    certain = findings.chosen([])
    paid = UnmatchedPayment.objects.filter(id__in=ids_of("payment", certain)).order_by("received_at")
    payments = [TheirPayment(*row) for row in paid.values_list(*TheirPayment.__struct_fields__)]
    whole = CustomerData(findings.tenant, findings.email, timezone.now(), payments, [])
    yield msgspec.json.encode(whole).removesuffix(b"]}")
    for number, order in enumerate(queries.each_order(ids_of("order", certain))):
        yield (b",\n" if number else b"\n") + msgspec.json.format(msgspec.json.encode(_whole(order)))
    yield b"]}\n"


def _whole(order: Order) -> TheirOrder:
    history = []
    for version in Order.history.filter(id=order.id).order_by("version"):
        edits = [one.old for one in version.child_changes if one.child == "customers" and one.old]
        former = {name: old[name] for old in edits for name in details.NAMES if name in old}
        reason = version.history_change_reason or ""
        history.append(Step(version.history_date, version.history_command, version.status, reason, former))
    mails = SentMail.objects.filter(order=order).order_by("sent_at").values_list("kind", "sent_at")
    conflicts = [one for link in ChannelOrder.objects.filter(order=order) for one in link.conflicts]
    in_store = {one.key.removeprefix(DETAIL): one.theirs for one in conflicts if one.key.startswith(DETAIL)}
    return TheirOrder(bodies.Order.of(order), history, [Mail(*mail) for mail in mails], in_store)
