"""DRF's exception handler."""

from django.http import HttpResponse
from rest_framework.views import set_rollback

from orders.api import problems


def handle(error: Exception, context: object) -> HttpResponse:
    """Every exception is answered, so under ATOMIC_REQUESTS Django would otherwise commit the failed request."""
    set_rollback()
    return problems.respond(error)
