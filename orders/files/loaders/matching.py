"""Finds the orders that a payment names, in a cell of its own or somewhere in a bank's free text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Func, Value
from django.db.models.functions import Upper

from orders.models import Order, Shipment
from orders.models.spelling import ORDER, Spelling
from orders.services.search import spellings
from orders.text import loosely

# A date or an amount is one word, so that no part of it passes for a reference.
_WORD = re.compile(r"\d\d?/\d\d?/\d{2,4}\b|\d{4}/\d\d?/\d\d?\b|\d\d?/20\d\d\b|\w+(?:[-.]\w+|(?<=\d),\d\d\b)*")
_LABEL = r"(?:order|ord|bestellung|bestellnr|commande|pedido|invoice|rechnung|ref|reference|no|nr)"
_GLUED = re.compile(rf"(?:{_LABEL}[-._]?)+(?=\d)|(?:{_LABEL}[-._])+(?=\w)", re.IGNORECASE)
_ANNOUNCED = re.compile(rf"(?:#|\b{_LABEL}\W{{0,3}})\Z", re.IGNORECASE)
_MOST_WORDS = 3


class Match(NamedTuple):
    id: int
    key: str
    currency: str


@dataclass(frozen=True)
class Clues:
    reference: str
    purpose: str
    tracking_number: str
    year: int


class _Mention(NamedTuple):
    start: int
    end: int
    text: str


def _mentions(text: str, year: int) -> Iterator[_Mention]:
    """Every stretch of the text that could be a reference."""
    if not text:
        return
    yield _Mention(0, len(text), text)
    words = list(_WORD.finditer(text))
    for at, word in enumerate(words):
        glued = _GLUED.match(word[0])
        announced = bool(_ANNOUNCED.search(text, max(word.start() - 20, 0), word.start()))
        for start, sure in [(word.start(), announced), *([(word.start() + glued.end(), True)] if glued else [])]:
            for last in words[at : at + _MOST_WORDS]:
                stretch = text[start : last.end()]
                if sure or _distinctive(stretch, year):
                    yield _Mention(start, last.end(), stretch)


def _distinctive(stretch: str, year: int) -> bool:
    """Unannounced, a plain word, a small number or this year is more likely to mean something else."""
    if stretch.isdecimal():
        return len(stretch) > 3 and not (len(stretch) == 4 and abs(int(stretch) - year) <= 1)
    return any(map(str.isdigit, stretch))


def _keys(text: str) -> set[str]:
    """Banks change the case, and drop the #."""
    return {
        key for cased in {text, text.upper(), text.lower(), text.title(), loosely(text)} for key in spellings(cased)
    }


def _folded(text: str) -> str:
    return loosely(text).removeprefix("#")


def match(tenant: str, payments: Sequence[Clues]) -> list[list[Match]]:
    """For each payment, every order that it may be for."""
    mentions = [[list(_mentions(text, one.year)) for text in (one.reference, one.purpose)] for one in payments]
    stretches = {mention.text for texts in mentions for found in texts for mention in found}
    # One parameter, because the ORM is slow to build a list of a hundred thousand. No text has a line break left.
    keys = Value("\n".join(key for text in stretches for key in _keys(text)))
    listed = Func(keys, Value("\n"), template="(select string_to_table(%(expressions)s))")
    orders = Order.objects.filter(tenant=tenant, key__in=listed)
    odd = Spelling.objects.filter(tenant=tenant, actor=ORDER, loose__in=listed).values("key")
    orders = orders.union(Order.objects.filter(tenant=tenant, key__in=odd))
    known: dict[str, list[Match]] = defaultdict(list)
    for order in map(Match._make, orders.values_list("id", "key", "currency")):
        known[_folded(order.key)].append(order)
    by_parcel = _by_parcel(tenant, [one.tracking_number.upper() for one in payments if one.tracking_number])
    matches = []
    for one, texts in zip(payments, mentions, strict=True):
        exact = [order for order in known.get(_folded(one.reference), ()) if order.key == one.reference]
        named = {order for found in texts for order in _named(found, known)}
        if exact:
            named = {order for order in named if _folded(order.key) != _folded(one.reference)} | set(exact)
        matches.append(sorted(named or by_parcel[one.tracking_number.upper()]))
    return matches


def _named(mentions: list[_Mention], known: dict[str, list[Match]]) -> Iterator[Match]:
    hits = [mention for mention in mentions if _folded(mention.text) in known]
    for hit in hits:
        # With orders 1001 and 1001/2, the text "1001/2" names only the second.
        if not any(wider[:2] != hit[:2] and wider.start <= hit.start and hit.end <= wider.end for wider in hits):
            yield from known[_folded(hit.text)]


def _by_parcel(tenant: str, numbers: list[str]) -> dict[str, set[Match]]:
    """A courier's remittance may know an order only by its parcel."""
    parcels = Shipment.objects.annotate(number=Upper("tracking_number")).filter(
        tracking_number__gt="", number__in=numbers, order__tenant=tenant
    )
    found: dict[str, set[Match]] = defaultdict(set)
    for number, *order in parcels.values_list("number", "order_id", "order__key", "order__currency"):
        found[number].add(Match._make(order))
    return found
