import hashlib
from contextlib import suppress

import msgspec
from django.core.signing import BadSignature as BadToken
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from actors import ConcurrentUpdate, Invalid, NotFound, Refused
from actors.storage.prepared import Prepared
from orders import links, money, provider_registry
from orders.api import problems
from orders.models import Order, ProviderAccount, Status
from orders.providers import checkouts, inbox
from orders.providers.base import BadSignature, ProviderUnavailable, provider_for
from orders.providers.reports import Notice
from orders.providers.watching import logger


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


@never_cache
@require_safe
def payment_link(request: HttpRequest, token: str, reopen: bool = True) -> HttpResponse:
    try:
        order = get_object_or_404(Order, id=links.order_id(token))
    except BadToken:
        raise Http404 from None
    try:
        checkout = checkouts.visit(order, reopen=reopen)
    except (ProviderUnavailable, Refused) as error:
        logger.warning("No payment page for order %s of %s: %s", order.reference, order.tenant, error)
        return _page(request, order, "unavailable", status=503)
    order.refresh_from_db()
    if order.status == Status.CANCELLED:
        return _page(request, order, "cancelled")
    if not order.payment_url:
        return _page(request, order, "closed" if order.due else "paid")
    if checkout and checkout.state == "processing":
        return _page(request, order, "processing")
    if checkout and checkout.url and reopen:
        return HttpResponseRedirect(checkout.url, status=303)
    return _page(request, order, "waiting")


def _page(request: HttpRequest, order: Order, stage: str, status: int = 200) -> HttpResponse:
    context = {"order": order, "stage": stage, "due": money.show(order.due, order.currency)}
    return render(request, "orders/pay/status.html", context, status=status)
