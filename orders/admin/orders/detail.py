"""An order's page, and the form of a command on top of it."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import get_text_list

from actors import Message, Refused, StaleVersion
from actors.admin.diagram import draw
from orders import details, money
from orders.admin.access import open_order, require, user_of
from orders.admin.commands import narration, sending
from orders.admin.commands.confirming import Announcement, Unconfirmed
from orders.admin.commands.declared import Input, inputs_of, label, purpose, why_not
from orders.admin.commands.forms import OnceForm, new_token
from orders.admin.orders import badges, journal, timeline
from orders.admin.pages import page
from orders.messages import Pay, RecordPayment
from orders.models import Order
from orders.providers.charges import Charge
from orders.services import breakdown
from orders.values import LARGEST_ID

CHARGE = Order.actor_type.permission(Charge.stored_name)
_TIMELINE = 100
#: The next thing that usually happens to an order gets the strong button.
_USUAL = ("ship", "deliver", "pay")
_WITH_BUTTONS = ("holds", "payments", "refunds", "shipments")


class CommandForm(OnceForm):
    #: The version that the page showed.
    version = forms.IntegerField(min_value=0, max_value=LARGEST_ID, widget=forms.HiddenInput)


@dataclass(frozen=True)
class Button:
    name: str
    label: str
    purpose: str
    url: str
    blocked: str
    #: The child row that it needs, if the page has a place beside such rows.
    about: Input | None


def _button(order: Order, message: type[Message]) -> Button:
    name, about = message.stored_name, (i for i in inputs_of(message) if i.required and i.children in _WITH_BUTTONS)
    if message is Charge:
        url, blocked = reverse("admin:orders_order_charge", args=[order.id]), "" if order.due else why_not(order, Pay)
    else:
        url, blocked = reverse("admin:orders_order_command", args=[order.id, name]), why_not(order, message)
    return Button(name, label(name), purpose(message), url, blocked, next(about, None))


def _buttons(request: HttpRequest, order: Order) -> dict[str, Button]:
    commands = dict(Order.actor_type.commands)
    if order.due and order.shop.payment_providers:
        commands[Charge.stored_name] = Charge
    allowed = user_of(request).has_perm
    return {name: _button(order, cls) for name, cls in commands.items() if allowed(Order.actor_type.permission(name))}


def _details(order: Order) -> list[tuple[str, Any]]:
    """Each that is filled in, under its label. The name and e-mail head the card instead."""
    values = details.values_of(order.customer).items()
    return [(label(name), value) for name, value in values if value and str(value) and name not in ("name", "email")]


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 20 else None


def _show(request: HttpRequest, order: Order, *, status: int = 200, **context: Any) -> HttpResponse:
    buttons = _buttons(request, order)
    allowed = {name: button for name, button in buttons.items() if not button.blocked}
    usual = next((name for name in _USUAL if name in allowed), None)
    most = LARGEST_ID // 2 if "all" in request.GET else _TIMELINE
    entries = timeline.entries(order, most + 1)
    moves = Order.history.filter(id=order.id).order_by().values_list("history_from", "status").distinct()
    methods = {payment.id: payment.method for payment in order.payments}
    names = {line.id: str(line) for line in order.lines}
    return page(
        request,
        "order",
        f"Order {order.key}",
        status=status,
        order=order,
        badges=badges.progress(order),
        parcels=[(parcel, [(names[id], units) for id, units in parcel.units.items()]) for parcel in order.shipments],
        refunds=[(refund, methods[refund.payment]) for refund in order.refunds],
        details=_details(order),
        terms_of_total=breakdown.terms_of_total(order),
        terms_of_balance=breakdown.terms_of_balance(order),
        rates=breakdown.tax_by_rate(order),
        journal=journal.page(order, _number(request.GET.get("journal", ""))),
        can=allowed,
        allowed=sorted((b for b in allowed.values() if not b.about), key=lambda button: button.name != usual),
        usual=usual,
        blocked=[button for button in buttons.values() if button.blocked],
        entries=entries[:most],
        older=len(entries) > most,
        diagram=draw(Order.actor_type, current=order.status, taken=set(moves)),
        token=new_token(),
        **context,
    )


def order_page(request: HttpRequest, id: int) -> HttpResponse:
    return _show(request, open_order(request, id))


def command_page(request: HttpRequest, id: int, name: str) -> HttpResponse:
    if (cls := Order.actor_type.commands.get(name)) is None:
        raise Http404
    require(request, Order.actor_type.permission(name))
    order = open_order(request, id)
    seen = version_seen(request, order)
    if request.method != "POST":
        form = CommandForm(cls, order=order, initial=request.GET.dict() | {"version": order.version})
        return show_form(request, order, form, seen)
    if "_preview" in request.POST:
        return preview(request, order, cls)
    # Read against the order that the page showed, or a second click would find its own choice gone.
    form = CommandForm(cls, request.POST, order=order if seen == order.version else order.as_of(version=seen))
    if not form.is_valid():
        return show_again(request, id, cls, seen, None)
    try:
        sending.send_as_confirmed(request, order, form.message, seen, form.key(request))
    except Refused as refusal:
        return show_again(request, id, cls, seen, refusal)
    messages.success(request, "Done." if sending.is_quiet(name) else _done(open_order(request, id), seen))
    return redirect("admin:orders_order_change", id)


def version_seen(request: HttpRequest, order: Order) -> int:
    seen = _number((request.POST or request.GET).get("version", ""))
    return order.version if seen is None else min(seen, order.version)


def preview(request: HttpRequest, order: Order, cls: type[Message]) -> HttpResponse:
    return render(request, "orders/admin/preview.html", _rehearse(request, order, cls, request.POST))


def show_again(request: HttpRequest, id: int, cls: type[Message], seen: int, refusal: Refused | None) -> HttpResponse:
    """What was typed, on the order as it stands now and ready for another try."""
    order, typed = open_order(request, id), request.POST.copy()
    typed["version"], typed["token"] = str(order.version), new_token()
    form = CommandForm(cls, typed, order=order)
    unconfirmed = isinstance(refusal, Unconfirmed)
    if form.is_valid() and refusal and not (unconfirmed or isinstance(refusal, StaleVersion)):
        form.refuse(refusal)
    status = 409 if refusal and not unconfirmed else 200
    return show_form(request, order, form, seen, status=status, unconfirmed=unconfirmed)


def show_form(request: HttpRequest, order: Order, form: CommandForm, seen: int, **context: Any) -> HttpResponse:
    name = form.cls.stored_name
    missed = narration.steps(order, after=seen) if seen < order.version and not sending.is_quiet(name) else []
    stale = [timeline.entry_for(step) for step in missed if not sending.is_quiet(step.command)]
    command = _button(order, form.cls)
    if not (command.blocked or form.errors):
        context |= _rehearse(request, order, form.cls, form.shown())
    return _show(request, order, form=form, command=command, stale=stale, **context)


def _rehearse(request: HttpRequest, order: Order, cls: type[Message], typed: QueryDict) -> dict[str, Any]:
    """The context of `preview.html`."""
    trial = CommandForm(cls, typed, order=order).without_waiting_for_a_reason()
    try:
        if cls is Charge:
            return {"announcement": _announce_charge(request, order)}
        if trial.is_valid():
            return {"announcement": sending.rehearse(request, order, trial.message)}
    except Refused as refusal:
        trial.refuse(refusal)
    return {"trial": trial}


def _announce_charge(request: HttpRequest, order: Order) -> Announcement:
    """A provider's call cannot be rehearsed, but its payment can. The order's version binds the amount."""
    booked = sending.rehearse(request, order, RecordPayment(order.due or 1, "card", (stand_in := new_token())))
    then = booked.text.removeprefix("This ").replace(f" {stand_in}", "")
    return Announcement(f"This charges {money.show(order.due, order.currency)} at once. If that works, it {then}", "")


def _done(order: Order, before: int) -> str:
    deeds = [deed.past for step in reversed(narration.steps(order, after=before)) for deed in step.deeds]
    return f"Done: {get_text_list(deeds, 'and')}." if deeds else "Done."
