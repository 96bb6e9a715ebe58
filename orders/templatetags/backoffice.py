from datetime import datetime, timedelta

from django import template
from django.db.models import Model
from django.utils import timezone

from orders import money
from orders.admin import declared, prefill, wording
from orders.messages import Address
from orders.models import Line

register = template.Library()

register.filter("money", money.show)
register.filter("label", declared.label)
register.filter("moment", wording.moment)


@register.filter
def thousands(number: int) -> str:
    return f"{number:,}"


@register.filter
def major(amount: int, currency: str) -> str:
    """For a table whose heading names the currency."""
    return f"{money.to_major(amount, currency):,f}"


@register.filter
def span(time: timedelta) -> str:
    """In its largest unit, as in "3 days"."""
    for unit, seconds in ("day", 86_400), ("hour", 3600), ("minute", 60):
        if time.total_seconds() >= (2 if unit == "day" else 1) * seconds:
            return wording.counted(round(time.total_seconds() / seconds), unit)
    return "< 1 minute"


@register.filter
def age(time: datetime) -> str:
    return span(timezone.now() - time)


@register.filter
def subtotal(line: Line) -> int:
    """Before the line's shares of tax and discount, which the page lists once for the order."""
    return line.quantity * line.unit_price


@register.filter
def address_lines(address: Address | None) -> list[str]:
    if address is None:
        return []
    place = " ".join(filter(None, [address.postal_code, address.city]))
    lines = address.name, address.company, address.line1, address.line2, place, address.region, address.country
    return [line for line in (*lines, address.phone) if line]


@register.inclusion_tag("orders/admin/child_buttons.html", takes_context=True)
def buttons_for(context: template.Context, children: str, child: Model) -> dict[str, object]:
    """The allowed commands that are about this one row."""
    about = [b for b in context["can"].values() if b.about and b.about.children == children]
    return {"buttons": about if prefill.offers(children, child) else [], "child": child, "order": context["order"]}
