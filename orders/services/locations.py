"""What must hold when a shop's locations change."""

from django.core.exceptions import ValidationError

from orders.models import Line, Location, Shop, Stock
from orders.models.location import ORIGINAL
from orders.models.stock import stocked_at
from orders.status import OPEN
from orders.text import loosely


def check(location: Location) -> None:
    """Give it its number and place, or say why it cannot be. The shop stays locked until the caller has saved it."""
    list(Shop.objects.select_for_update(no_key=True).filter(slug=location.shop_id))
    others = list(Location.objects.filter(shop=location.shop_id).exclude(id=location.id))
    if location.number is None:
        location.number = max((other.number + 1 for other in others), default=ORIGINAL)
    if location.position is None:
        location.position = max((other.position for other in others), default=0) + 1
    taken = {loosely(name): other for other in others for name in (other.name, other.label) if name}
    for field in "name", "label":
        if other := taken.get(loosely(getattr(location, field))):
            raise ValidationError({field: f"The location {other.name} is called that already."})
    if location.closed and (why := _why_it_stays(location, others)):
        raise ValidationError({"closed": why})


def _why_it_stays(location: Location, others: list[Location]) -> str:
    if all(other.closed for other in others):
        return "A shop needs one open location."
    if Location.objects.filter(id=location.id, closed=True).exists():
        return ""
    if sku := Stock.objects.filter(stocked_at(location)).values_list("key", flat=True).first():
        return f"It still has stock, such as of {sku}. Transfer that, or count it as 0."
    lines = Line.objects.filter(order__tenant=location.shop_id, order__status__in=OPEN)
    for line in lines.filter(reserved_at__has_key=str(location.number)).select_related("order").iterator():
        if line.to_ship:
            return f"Orders are still to ship from it, such as {line.order.key}. Ship or move them."
    return ""
