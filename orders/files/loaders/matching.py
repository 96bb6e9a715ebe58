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
_LABELLED = re.compile(rf"(?:#|\b{_LABEL}\W{{0,3}})\Z", re.IGNORECASE)
_ORDER = r"(?:orders?|ord|bestellung(?:en)?|bestell|best|auftrags?|commande|pedido|ordine|bestelling|bestel)"
_NUMBER = r"(?:no|nr|num|number|nummer|id|ref|reference)"
_AS_ORDER = re.compile(rf"(?:#\s?|\b{_ORDER}[\W_]{{0,3}}(?:{_NUMBER}[\W_]{{0,3}})?)\Z", re.IGNORECASE)
#: Banks have orders of their own, and a # also numbers flats, cards and cheques.
_AS_OTHER = re.compile(
    r"\b(?:(?:standing|money|payment|purchase|transfer|postal)\W?order|apt|apartment|suite|ste|unit|flat|room|box|store"
    r"|branch|card|check|cheque|account|acct|customer|member|invoice|inv|conf|confirmation|trace|transaction"
    r"|deposit|slip|batch|atm|terminal)"
    rf"\W{{0,3}}(?:{_NUMBER}\W{{0,3}})?\Z",
    re.IGNORECASE,
)
#: What stands before the last four digits of a card or an account.
_MASK = re.compile(r"(?:[*\u2022]|\bx{2,}[ -]|\bending(?: in| with)? )\Z", re.IGNORECASE)
#: Such as WEB-1077. Unlike a bare number, it is in nobody's address by chance.
_PREFIXED = re.compile(r"[^\W\d_]{2,}[-_/]?\d{3,}[-/\w]*")
_MOST_WORDS = 3


class Match(NamedTuple):
    id: int
    key: str


@dataclass(frozen=True)
class Clues:
    reference: str
    purpose: str
    tracking_number: str
    year: int
    #: The order's `payment_metadata`, as a provider reports it.
    token: str = ""


class _Mention(NamedTuple):
    start: int
    end: int
    text: str
    announced: bool


def _mentions(text: str, year: int) -> Iterator[_Mention]:
    """Every stretch of the text that could be a reference."""
    for whole in re.finditer(r"[^| ](?:[^|]*[^| ])?", text):
        yield _Mention(*whole.span(), whole[0], whole[0].startswith("#"))
    words = list(_WORD.finditer(text))
    for at, word in enumerate(words):
        if len(word[0]) == 4 and _MASK.search(text, max(word.start() - 30, 0), word.start()):
            continue
        glued = _GLUED.match(word[0])
        for start in word.start(), *([word.start() + glued.end()] if glued else []):
            lead = text, max(start - 30, 0), start
            announced = bool(_AS_ORDER.search(*lead)) and not _AS_OTHER.search(*lead)
            labelled = announced or start > word.start() or _LABELLED.search(*lead)
            for last in words[at : at + _MOST_WORDS]:
                stretch = text[start : last.end()]
                if labelled or _distinctive(stretch, year):
                    yield _Mention(start, last.end(), stretch, announced or bool(_PREFIXED.fullmatch(stretch)))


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


def match(tenant: str, payments: Sequence[Clues]) -> list[dict[Match, bool]]:
    """For each payment, every order that it names, and whether it announces that one as an order."""
    mentions = [[list(_mentions(text, one.year)) for text in (one.reference, one.purpose)] for one in payments]
    stretches = {mention.text for texts in mentions for found in texts for mention in found}
    # One parameter, because the ORM is slow to build a list of a hundred thousand. No text has a line break left.
    keys = Value("\n".join(key for text in stretches for key in _keys(text)))
    listed = Func(keys, Value("\n"), template="(select string_to_table(%(expressions)s))")
    orders = Order.objects.filter(tenant=tenant, key__in=listed)
    odd = Spelling.objects.filter(tenant=tenant, actor=ORDER, loose__in=listed).values("key")
    orders = orders.union(Order.objects.filter(tenant=tenant, key__in=odd))
    known: dict[str, list[Match]] = defaultdict(list)
    for order in map(Match._make, orders.values_list("id", "key")):
        known[_folded(order.key)].append(order)
    by_parcel = _by_parcel(tenant, [one.tracking_number.upper() for one in payments if one.tracking_number])
    by_token = _by_token(tenant, [one.token for one in payments if one.token])
    matches = []
    for one, texts in zip(payments, mentions, strict=True):
        named: dict[Match, bool] = defaultdict(bool)
        for order, announced in (hit for found in texts for hit in _named(found, known)):
            named[order] |= announced
        # A cell that holds nothing else announces its order. Between 1003 and #1003, its spelling decides.
        alike = known.get(_folded(one.reference), [])
        exact = [order for order in alike if order.key == one.reference]
        named = {order: sure for order, sure in named.items() if order not in alike} | dict.fromkeys(
            exact or alike, True
        )
        if not any(named.values()):
            named |= dict.fromkeys(by_parcel[one.tracking_number.upper()], True)
        if one.token:
            # With a token that is not ours it is another installation's payment, whose numbers are not ours either.
            named = {by_token[one.token]: True} if one.token in by_token else {}
        matches.append(dict(sorted(named.items())))
    return matches


def _named(mentions: list[_Mention], known: dict[str, list[Match]]) -> Iterator[tuple[Match, bool]]:
    hits = [mention for mention in mentions if _folded(mention.text) in known]
    for hit in hits:
        # With orders 1001 and 1001/2, the text "1001/2" names only the second.
        others = (one for one in hits if _folded(one.text) != _folded(hit.text))
        if not any(wider.start <= hit.start and hit.end <= wider.end for wider in others):
            yield from ((order, hit.announced) for order in known[_folded(hit.text)])


def _by_token(tenant: str, tokens: list[str]) -> dict[str, Match]:
    # A token starts with its order's id, so it needs no index.
    ids = [int(found[1]) for token in tokens if (found := re.match(r"([0-9]{1,18})-", token))]
    orders = Order.objects.filter(tenant=tenant, id__in=ids).values_list("token", "id", "key")
    return {token: Match(id, key) for token, id, key in orders}


def _by_parcel(tenant: str, numbers: list[str]) -> dict[str, set[Match]]:
    """A courier's remittance may know an order only by its parcel."""
    parcels = Shipment.objects.annotate(number=Upper("tracking_number")).filter(
        tracking_number__gt="", number__in=numbers, order__tenant=tenant
    )
    found: dict[str, set[Match]] = defaultdict(set)
    for number, *order in parcels.values_list("number", "order_id", "order__key"):
        found[number].add(Match._make(order))
    return found
