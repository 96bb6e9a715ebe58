"""The customer's page, behind the link in their mail."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from orders import links
from orders.api.throttles import PerMinute, client_address
from orders.models import Customer
from orders.public import overview, return_requests
from orders.services import queries

#: Of one order's page, and of wrong links from one address. So a stranger cannot use up a customer's share.
VISITS_A_MINUTE = 120

_HEADERS = {
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex, nofollow",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'",
}


# The link is the only credential, and no cookie is read, so there is nothing that another site could ride on.
@csrf_exempt
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def order_page(request: HttpRequest, rest: str = "") -> HttpResponse:
    response = _answer(request, rest)
    for name, value in _HEADERS.items():
        response[name] = value
    return response


def _answer(request: HttpRequest, rest: str) -> HttpResponse:
    link = links.PATTERN.match(rest)
    id = _id_if_signed(int(link[1]), link[2]) if link else None
    throttle = PerMinute()
    if throttle.count(f"order:{id}" if id else f"address:{client_address(request)}") > VISITS_A_MINUTE:
        response = render(request, "orders/customer/wait.html", status=429)
        response["Retry-After"] = str(throttle.wait())
        return response
    if not (link and id):
        return render(request, "orders/pay/unknown.html", status=404)
    if rest != f"{link[0]}/":
        # Mail programs cut a link's last slash off, or take the full stop after it for a part of it.
        return HttpResponseRedirect(f"/order/{link[0]}/")
    order = next(queries.each_order([id]))
    if "withdraw" in request.POST:
        return_requests.withdraw(order, request.POST["withdraw"])
        return HttpResponseRedirect(f"{request.path}#returns", status=303)
    form = return_requests.ReturnForm(order, request.POST if request.method == "POST" else None)
    if form.is_bound and form.send():
        return HttpResponseRedirect(f"{request.path}#returns", status=303)
    with timezone.override(order.shop.zone):
        context = overview.of(order) | form.offer()
        return render(request, "orders/customer/order.html", context, status=400 if form.errors else 200)


def _id_if_signed(id: int, signature: str) -> int | None:
    """It reads little, since an order can be large and anyone can name its id."""
    known = Customer.objects.filter(order_id=id, erased=False).values_list("order__token", "email").first()
    return id if known and links.opens_order(signature, id, *known) else None
