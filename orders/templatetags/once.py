import secrets

from django import template
from django.utils.html import format_html

from orders.admin.once import TOKEN

register = template.Library()


@register.simple_tag
def once() -> str:
    """Put it in a form, and that acts once."""
    return format_html('<input type="hidden" name="{}" value="{}">', TOKEN, secrets.token_urlsafe(24))
