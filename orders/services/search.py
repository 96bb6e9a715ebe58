"""Finds orders by whatever staff have at hand."""

from collections.abc import Collection

from django.db.models import Q, QuerySet
from django.db.models.functions import Upper

from orders.models import Customer, Order, Payment, Shipment
from orders.models.spelling import ORDER, Spelling, Spellings
from orders.text import fold, loosely, tidy

#: With more matches than this, it is quicker to walk the orders newest first than to list the matches.
_FEW = 500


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


def matching(orders: QuerySet[Order], tenants: list[str], text: str) -> QuerySet[Order]:
    """A whole reference, tracking number or payment id, or else parts of what `Customer.search` holds."""
    if not (text := text.replace("\0", "").strip()):
        return orders
    parcels = Shipment.objects.alias(number=Upper("tracking_number")).filter(
        tracking_number__gt="", number=text.upper()
    )
    payments = Payment.objects.filter(reference__gt="", reference__in={text, tidy(text)})
    references = spellings(tidy(text))
    odd = Spelling.objects.filter(tenant__in=tenants, actor=ORDER, loose__in=map(loosely, references))
    keys = [*references, *(key for key in odd.values_list("key", flat=True) if tidy(key) in references)]
    exact = Order.objects.filter(tenant__in=tenants, key__in=keys).values_list("id")
    for rows in parcels, payments:
        exact = exact.union(rows.filter(order__tenant__in=tenants).values_list("order_id"))
    if ids := [id for (id,) in exact]:
        return orders.filter(id__in=ids)
    words = [Q(search__contains=word.removeprefix("#")) for word in fold(text).split()[:10]]
    found = Customer.objects.filter(*words).values_list("order_id", flat=True)
    few = list(found[: _FEW + 1])
    return orders.filter(id__in=few if len(few) <= _FEW else found)
