"""Finds orders by whatever staff have at hand."""

from django.db.models import Q, QuerySet
from django.db.models.functions import Upper

from orders.models import Customer, Order, Payment, Shipment
from orders.text import fold

#: With more matches than this, it is quicker to walk the orders newest first than to list the matches.
_FEW = 500


def spellings(reference: str) -> list[str]:
    bare = reference.strip().removeprefix("#")
    return [bare, f"#{bare}"]


def by_reference(tenant: str, reference: str) -> Order | None:
    """With or without its `#`. If the shop has both, the one that is spelt as it was typed."""
    found = Order.objects.filter(tenant=tenant, key__in=spellings(reference))
    return max(found, key=lambda order: order.key == reference, default=None)


def matching(orders: QuerySet[Order], tenants: list[str], text: str) -> QuerySet[Order]:
    """A whole reference, tracking number or payment id, or else parts of what `Customer.search` holds."""
    if not (text := text.replace("\0", "").strip()):
        return orders
    parcels = Shipment.objects.alias(number=Upper("tracking_number")).filter(
        tracking_number__gt="", number=text.upper()
    )
    payments = Payment.objects.filter(reference__gt="", reference=text)
    exact = Order.objects.filter(tenant__in=tenants, key__in=spellings(text)).values_list("id")
    for rows in parcels, payments:
        exact = exact.union(rows.filter(order__tenant__in=tenants).values_list("order_id"))
    if ids := [id for (id,) in exact]:
        return orders.filter(id__in=ids)
    words = [Q(search__contains=word.removeprefix("#")) for word in fold(text).split()[:10]]
    found = Customer.objects.filter(*words).values_list("order_id", flat=True)
    few = list(found[: _FEW + 1])
    return orders.filter(id__in=few if len(few) <= _FEW else found)
