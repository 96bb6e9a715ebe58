"""Finds orders by whatever staff have at hand."""

import re
from collections.abc import Collection
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.lookups import In, StartsWith

from actors import query
from orders.models import Customer, Order, Payment, Shipment
from orders.models.parts import NUMBER_BACKWARDS
from orders.models.spelling import ORDER, Spelling, Spellings
from orders.search_text import phone_digits, plain, plain_spellings
from orders.text import loosely, tidy

#: With more matches than this, it is quicker to walk the orders newest first than to list the matches.
_FEW, _FEW_ROWS = 500, 3000
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.[^\s@]+")
_PHONE = re.compile(r"\+?[0-9 ()./-]+")
#: So many digits at the end are the same with a country's code and without.
_PHONE_ENDING, _SHORTEST_PHONE = 8, 6
_SHORTEST_ENDING = 4


def spellings(reference: str) -> list[str]:
    bare = reference.strip().removeprefix("#")
    return [bare, f"#{bare}"]


def order_key(tenant: str, reference: str) -> str:
    """The key for a new order. For a retry of one that is stored in just this odd spelling, that order's."""
    return reference if reference == tidy(reference) else Spellings(tenant).key(ORDER, reference)


def keys_for(tenant: str, references: Collection[str]) -> dict[str, list[str]]:
    """The keys that each reference may stand for, with or without its `#`. The one as it was typed comes first."""
    typed = {reference: [reference, *spellings(tidy(reference))] for reference in references if "\0" not in reference}
    known = Spellings(tenant).load([one for own in typed.values() for one in own])
    return {reference: [known.key(ORDER, one) for one in typed.get(reference, ())] for reference in references}


def by_reference(tenant: str, reference: str) -> Order | None:
    keys = keys_for(tenant, [reference])[reference]
    found = Order.objects.filter(tenant=tenant, key__in=keys)
    return min(found, key=lambda order: keys.index(order.key), default=None)


def ids_by_reference(tenant: str, references: Collection[str]) -> dict[str, int]:
    """Of those that name an order. A program means the reference that it gave, so `#1001` is not `1001`."""
    if not references:
        return {}
    known = Spellings(tenant).load(references)
    ids = query(Order.actor_type.sql.ids_of([(tenant, known.key(ORDER, reference)) for reference in references]))
    return {reference: id for reference, id in zip(references, ids, strict=True) if id is not None}


def with_email(email: str) -> QuerySet[Customer]:
    """Of every shop. The pieces let the index be used, and are in `search` whichever release wrote it."""
    pieces = [Q(search__contains=piece) for piece in re.findall("[a-z0-9@._+-]+", email.lower())]
    return Customer.objects.filter(*pieces, email__iexact=email)


def backwards(number: str) -> str:
    return number.replace(" ", "").upper()[::-1]


def _numbered_parcels() -> QuerySet[Shipment]:
    """The index holds only these, and is used only by a query that says so."""
    return Shipment.objects.filter(tracking_number__gt="")


def parcels_numbered(*numbers: str) -> QuerySet[Shipment]:
    """Of every shop, however the number is grouped."""
    return _numbered_parcels().filter(In(NUMBER_BACKWARDS, list(map(backwards, numbers))))


def matching(orders: QuerySet[Order], tenants: list[str], text: str) -> QuerySet[Order]:
    """A whole reference, tracking number, payment id or e-mail address, or else parts of what is known of an order."""
    if not (text := text.replace("\0", "").strip()):
        return orders
    if ids := _named_exactly(tenants, text):
        return orders.filter(id__in=ids)
    found = _customers(tenants, text).values_list("order_id", flat=True)
    few, by_parcel = list(found[: _FEW + 1]), _with_a_number_ending(tenants, text)
    if len(few) <= _FEW:
        return orders.filter(id__in=few + by_parcel)
    return orders.filter(id__in=found.union(_order_ids(by_parcel), all=True) if by_parcel else found)


def listed_if_few(rows: QuerySet[Any], condition: Q, column: str = "id") -> Q:
    """The rows have the ids of the orders that meet the condition, from an index that is not in the order of ids.

    For a page of the newest, PostgreSQL would rather walk all orders, which pays only if it soon meets enough of them.
    """
    ids = list(rows.values_list(column, flat=True)[: _FEW_ROWS + 1])
    return Q(id__in=set(ids)) if len(ids) <= _FEW_ROWS else condition


def _order_ids(ids: list[int]) -> QuerySet[Order, int]:
    return Order.objects.filter(id__in=ids).values_list("id", flat=True)


def _named_exactly(tenants: list[str], text: str) -> list[int]:
    payments = Payment.objects.filter(reference__gt="", reference__in={text, tidy(text)})
    references = spellings(tidy(text))
    odd = Spelling.objects.filter(tenant__in=tenants, actor=ORDER, loose__in=map(loosely, references))
    keys = [*references, *(key for key in odd.values_list("key", flat=True) if tidy(key) in references)]
    exact = Order.objects.filter(tenant__in=tenants, key__in=keys).values_list("id")
    for rows in parcels_numbered(text), payments:
        exact = exact.union(rows.filter(order__tenant__in=tenants).values_list("order_id"))
    return [id for (id,) in exact]


def _with_a_number_ending(tenants: list[str], text: str) -> list[int]:
    if len(ending := backwards(text)) < _SHORTEST_ENDING or not any(map(str.isdigit, ending)):
        return []
    parcels = _numbered_parcels().filter(StartsWith(NUMBER_BACKWARDS, ending), order__tenant__in=tenants)
    return list(parcels.values_list("order_id", flat=True)[:_FEW])


def _customers(tenants: list[str], text: str) -> QuerySet[Customer]:
    if _EMAIL.fullmatch(text):
        # Never by its end, or ann@ would list the orders of joann@. One that nobody has may be cut short.
        if with_email(text).filter(order__tenant__in=tenants).exists():
            return with_email(text)
        return Customer.objects.filter(search__contains=f"\n{plain(text)}")
    said = Q()
    for word in text.replace(",", " ").split()[:10] or [text]:
        said &= Q(*(Q(search__contains=one) for one in plain_spellings(word.removeprefix("#"))), _connector=Q.OR)
    if _PHONE.fullmatch(text) and len(digits := phone_digits(text)[-_PHONE_ENDING:]) >= _SHORTEST_PHONE:
        said |= Q(search__contains=digits, search__regex=rf"\n\+[0-9]*{digits}")
    return Customer.objects.filter(said)
