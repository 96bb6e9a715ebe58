from datetime import datetime, timedelta

from django import template
from django.db.models import Model
from django.utils import timezone

from orders import links, money
from orders.admin import wording
from orders.admin.commands import choices, declared
from orders.models import Hold, Order
from orders.rules.money import journal

register = template.Library()

register.filter("money", money.show)
register.filter("term", money.show_signed)
register.filter("rate", journal.rate)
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
def customers_link(order: Order) -> str:
    return links.order_url(order.id, order.token, order.customer.email)


@register.filter
def pairs(value: object) -> list[tuple[str, object]]:
    """Of metadata, and none of anything else. A template's `.items` would give the value of a key named "items"."""
    return list(value.items()) if isinstance(value, dict) else []


@register.inclusion_tag("orders/admin/child_buttons.html", takes_context=True)
def buttons_for(context: template.Context, children: str, child: Model) -> dict[str, object]:
    """The allowed commands that are about this one row."""
    can, order = context["can"], context["order"]
    about = [b for b in can.values() if b.about and b.about.children == children]
    offered = [(button, child.pk) for button in about if choices.offers(order, button.name, children, child)]
    if isinstance(child, Hold) and child.kind == Hold.Kind.REFUNDED and "explain_refund" in can:
        offered.insert(0, (can["explain_refund"], None))
    return {"buttons": offered, "order": order}
