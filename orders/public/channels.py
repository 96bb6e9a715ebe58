"""Stores' webhooks. One is only a prompt to read the order, so their order and their number do not matter."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from actors import Invalid
from orders.api import problems
from orders.channels import queueing
from orders.channels.base import BadSignature, channel_named, store_of
from orders.models import Channel

_LONGEST_ID = 200


@csrf_exempt
@require_POST
def webhook(request: HttpRequest, shop: str, channel: str) -> HttpResponse:
    try:
        found = channel_named.first(shop, channel)
        ids = _prompted(found, request)
        if found and ids:
            queueing.read(found, ids)
            if not found.webhook_at or timezone.now() - found.webhook_at > timedelta(seconds=10):
                Channel.objects.filter(id=found.id).update(webhook_at=timezone.now())
    except Exception as error:
        return problems.respond(error)
    return JsonResponse({"orders": ids})


def _prompted(channel: Channel | None, request: HttpRequest) -> list[str]:
    """A channel that does not exist answers as one with another secret does."""
    try:
        if channel is None:
            raise BadSignature
        ids = store_of(channel).prompted(request.body, request.headers)
    except BadSignature:
        raise Invalid("The signature is missing, or does not match the webhook secret of this channel.") from None
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The body is not a message of this store. {error}") from None
    if not all(0 < len(id) <= _LONGEST_ID and id.isprintable() for id in ids):
        raise Invalid("The body names no order that a store could have.")
    return ids
