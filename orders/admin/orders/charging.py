"""Charges a saved card. It is no command of the order, since the provider has to answer first."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from actors import Refused
from orders.admin.access import open_order, require
from orders.admin.commands import sending
from orders.admin.orders.commanding import CommandForm, preview, show_again, show_form, version_seen
from orders.admin.orders.detail import CHARGE
from orders.messages import AddNote
from orders.providers import charges
from orders.providers.base import ProviderUnavailable
from orders.providers.charges import Charge


def charge_page(request: HttpRequest, id: int) -> HttpResponse:
    require(request, CHARGE)
    order = open_order(request, id)
    seen = version_seen(request, order)
    form = CommandForm(Charge, request.POST or None, order=order, initial={"version": order.version})
    if "_preview" in request.POST:
        return preview(request, order, Charge)
    if not form.is_valid() or not isinstance(asked := form.message, Charge):
        return show_form(request, order, form, seen)
    key = form.key(request)
    try:
        charges.charge(id, asked.customer, asked.payment_method, version=sending.as_good_as(order, seen), key=key)
    except Refused as refusal:
        return show_again(request, id, Charge, seen, refusal)
    except ProviderUnavailable:
        unknown = Refused(
            "The provider has not answered yet. The timeline will show its answer. "
            "Sending this again is safe: it will not charge twice."
        )
        return show_again(request, id, Charge, seen, unknown)
    # The payment is booked in the provider's name, so this is what says who asked for it.
    sending.send(request, order, AddNote("Charged a saved payment method."), seen, key)
    messages.success(request, "The provider has taken the charge.")
    return redirect("admin:orders_order_change", id)
