from datetime import datetime, timedelta

from django import template
from django.utils import timezone

from orders import money
from orders.admin import declared, story
from orders.models import Line

register = template.Library()

register.filter("money", money.show)
register.filter("label", declared.label)
register.filter("moment", story.moment)
register.filter("parts", story.text_of)


@register.filter
def thousands(number: int) -> str:
    return f"{number:,}"


@register.filter
def span(time: timedelta) -> str:
    """In its largest unit, as in "3 days"."""
    for unit, seconds in ("day", 86_400), ("hour", 3600), ("minute", 60):
        if time.total_seconds() >= (2 if unit == "day" else 1) * seconds:
            return story.counted(round(time.total_seconds() / seconds), unit)
    return "under a minute"


@register.filter
def age(time: datetime) -> str:
    return span(timezone.now() - time)


@register.filter
def subtotal(line: Line) -> int:
    """Before the line's shares of tax and discount, which the page lists once for the order."""
    return line.quantity * line.unit_price
