"""Providers' webhooks."""

import hashlib
from contextlib import suppress

import msgspec
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from actors import ConcurrentUpdate, Invalid, NotFound, Prepared
from orders import provider_registry
from orders.api import problems
from orders.models import ProviderAccount
from orders.providers import inbox
from orders.providers.base import BadSignature, ProviderUnavailable, provider_for
from orders.providers.reports import Notice


@csrf_exempt
@require_POST
def webhook(request: HttpRequest, provider: str, shop: str) -> HttpResponse:
    try:
        if provider not in provider_registry.known():
            raise NotFound("There is no such provider.")
        # A shop that does not exist answers as one that has no secret does.
        account = _account.first(shop, provider) or ProviderAccount()
        verdicts = [inbox.receive(account, notice, inbox.Source.WEBHOOK) for notice in _read(account, request)]
    except ConcurrentUpdate:
        return problems.respond(ProviderUnavailable("The order is busy."))
    except Exception as error:
        return problems.respond(error)
    return JsonResponse({"results": msgspec.to_builtins(verdicts)})


@Prepared
def _account(shop: str, provider: str) -> QuerySet[ProviderAccount]:
    return ProviderAccount.objects.filter(shop=shop, provider=provider)


def _read(account: ProviderAccount, request: HttpRequest) -> list[Notice]:
    body = request.body
    for secret in filter(None, (account.webhook_secret, account.previous_webhook_secret)):
        try:
            with suppress(BadSignature):
                notices = provider_for(account).read(body, request.headers, secret)
                digest = hashlib.sha256(body).hexdigest()
                return [msgspec.structs.replace(n, id=n.id or f"{digest}/{at}") for at, n in enumerate(notices)]
        except (ValueError, RecursionError) as error:
            raise Invalid(f"The body is not a message of this provider. {error}") from None
    raise Invalid("The signature is missing, too old, or does not match a webhook secret of this shop.")
