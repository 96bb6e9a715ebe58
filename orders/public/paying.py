"""The link that a customer follows to pay. It leads to the provider's page, or says why it does not."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from actors import Refused
from orders import links, money
from orders.models import Order, Status
from orders.providers import checkouts, debits
from orders.providers.base import ProviderUnavailable
from orders.providers.watching import logger
from orders.rules import deadlines


@never_cache
@require_safe
def payment_link(request: HttpRequest, link: str, reopen: bool = True) -> HttpResponse:
    if (order := _order_behind(link)) is None:
        return render(request, "orders/pay/unknown.html", status=404)
    checkout, trouble = None, ""
    try:
        checkout = checkouts.visit(order, reopen=reopen)
    except (ProviderUnavailable, Refused) as error:
        logger.warning("No payment page for order %s of %s: %s", order.reference, order.tenant, error)
        trouble = "unavailable" if isinstance(error, ProviderUnavailable) or error.retryable else "unpayable"
    order.refresh_from_db()
    stage = _why_not_to_pay(order) or trouble
    if stage == "unavailable" and not reopen:
        stage = "checking"
    if not stage and checkout and checkout.url and reopen:
        return HttpResponseRedirect(checkout.url, status=303)
    amounts = {name: money.show(getattr(order, name), order.currency) for name in ("due", "kept")}
    context = {"order": order, "stage": stage or "waiting", **amounts}
    status = 503 if stage == "unavailable" else 200
    return render(request, "orders/pay/status.html", context, status=status)


@never_cache
@require_safe
def mangled_link(request: HttpRequest, rest: str = "") -> HttpResponse:
    """Mail programs cut a link's last slash off, or take the full stop or bracket after it for a part of it."""
    if found := links.PATTERN.match(rest):
        return HttpResponseRedirect(f"/pay/{found[0]}/")
    return render(request, "orders/pay/unknown.html", status=404)


def _order_behind(link: str) -> Order | None:
    parts = links.PATTERN.fullmatch(link)
    if not (parts and (order := Order.objects.filter(id=parts[1]).first())):
        return None
    if links.signs(parts[2], order.token):
        return order
    # Release 0.1 mailed links that sign only the id. Such a link is good for the order that once had it, and no other.
    had_it = Order.history.filter(id=order.id, payment_url__endswith=f"/pay/{link}/")
    return order if links.signs(parts[2], parts[1]) and had_it.exists() else None


def _why_not_to_pay(order: Order) -> str:
    if order.status == Status.CANCELLED:
        return "cancelled"
    if not order.due:
        return "paid"
    if debits.under_way(order):
        return "processing"
    if not order.payment_url:
        return "closed"
    if not checkouts.is_payable(order):
        return "overdue"
    return "unpayable" if deadlines.why_not_payable(order) else ""
