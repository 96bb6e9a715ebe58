"""The orders that a waiting credit is likely to be for, by its amount, its payer's name and its text."""

import re
from dataclasses import dataclass, field

from django.db.models import Q, Sum

from orders.files.loaders import matching
from orders.models import Customer, Order, Payment, Share, Status, UnmatchedPayment
from orders.models.indexes import DUE
from orders.text import fold

_SHOWN = 8
#: Each way of looking gives at most so many orders, newest first.
_LOOKED_AT = 100
#: Payments have no index by amount, so one that staff recorded is looked for among the shop's newest orders.
_RECENT = 5000
_NO_NAME = {
    "and",
    "und",
    "the",
    "mrs",
    "herr",
    "frau",
    "gmbh",
    "ltd",
    "llc",
    "inc",
    "com",
    "gmail",
    "von",
    "van",
    "der",
}
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


@dataclass
class Suggestion:
    order: Order
    customer: Customer
    #: Its payments that no statement accounts for yet, and that this credit may be.
    recorded: list[Payment]
    reasons: list[str] = field(default_factory=list)
    score: float = 0

    def add(self, score: float, reason: str) -> None:
        if score:
            self.score += score
            self.reasons.append(reason)


def likely_orders(payment: UnmatchedPayment, also: Order | None = None) -> list[Suggestion]:
    """Best first, after any order that staff have asked for."""
    amount, names = payment.waiting, _words(payment.payer or payment.purpose)
    (found,) = matching.match(payment.shop_id, [matching.Clues("", payment.purpose, "", payment.received_at.year)])
    named = {match.id: announced for match, announced in found.items()}
    ids = {*named, *_by_amount(payment, amount), *_by_name(payment, names), *([also.id] if also else [])}
    orders = Order.objects.filter(tenant=payment.shop_id, currency=payment.currency).in_bulk(ids)
    recorded = _unaccounted(list(orders))
    together = len(named) > 1 and sum(orders[id].due for id in named if id in orders) == amount
    suggestions = []
    for customer in Customer.objects.filter(order__in=list(orders)):
        order = orders[customer.order_id]
        own = [
            one for one in recorded if one.order_id == order.id and (not one.provider or one.method == payment.method)
        ]
        one = Suggestion(order, customer, own)
        one.add(4 if named.get(order.id) else 2 * (order.id in named), "Reference")
        one.add(3 * (order.due == amount), "Amount")
        one.add(3 * (together and order.id in named and 0 < order.due < amount), "Amount, with the others")
        one.add(3 * any(other.amount == amount for other in own), "Has this amount already")
        one.add(3.5 * _likeness(names, customer), "Name")
        if order == also or (one.score and (order.due or own or order.id in named)):
            suggestions.append(one)
    suggestions.sort(key=lambda one: (one.order != also, -one.score, not one.order.due, -one.order.id))
    return suggestions[:_SHOWN]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}|[^\W\d\x00-\u024f]{2}", fold(text))[:20]) - _NO_NAME


def _likeness(names: set[str], customer: Customer) -> float:
    """The share of the customer's name that the payer's has. Banks write Müller as MUELLER."""
    addresses = filter(None, [customer.billing_address, customer.shipping_address])
    theirs = [customer.name, *(name for address in addresses for name in (address.name, address.company))]
    spellings = [_words(one) for name in theirs if name for one in (name, name.lower().translate(_SPELLED_OUT))]
    mailbox = _words(customer.email)
    return max([len(names & own) / len(own) for own in spellings if own] + [float(bool(mailbox) and mailbox <= names)])


def _by_amount(payment: UnmatchedPayment, amount: int) -> list[int]:
    orders = Order.objects.filter(tenant=payment.shop_id).order_by("-id").values_list("id", flat=True)
    unpaid = Q(status__in=[Status.NEW, Status.AWAITING_PAYMENT]), DUE
    due = [id for kind in unpaid for id in orders.filter(kind, balance=amount)[:_LOOKED_AT]]
    by_hand = Payment.objects.filter(order__in=orders[:_RECENT], amount=amount, voided=False, provider="")
    return [*due, *by_hand.order_by("-id").values_list("order_id", flat=True)[:_LOOKED_AT]]


def _by_name(payment: UnmatchedPayment, names: set[str]) -> list[int]:
    customers = Customer.objects.filter(order__tenant=payment.shop_id).order_by("-order_id")
    ids: list[int] = []
    for name in sorted(names, key=lambda name: (-len(name), name))[:4]:
        theirs = customers.filter(Q(search__contains=name) | Q(search__contains=re.sub(r"(?<=[aou])e", "", name)))
        ids += theirs.values_list("order_id", flat=True)[:_LOOKED_AT]
    return ids


def _unaccounted(order_ids: list[int]) -> list[Payment]:
    shares = Share.objects.filter(order__in=order_ids, undone_at=None)
    accounted = dict(shares.values_list("payment").annotate(Sum("amount")))
    payments = Payment.objects.filter(order__in=order_ids, voided=False).exclude(method="carried").order_by("id")
    return [payment for payment in payments if payment.amount > accounted.get(payment.id, 0)]
