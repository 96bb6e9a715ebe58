"""The form of a command, on top of its order's page."""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.text import get_text_list

from actors import Message, Refused, StaleVersion
from orders import money
from orders.admin.access import open_order
from orders.admin.commands import narration, prefill, sending, taxes
from orders.admin.commands.confirming import Announcement, Unconfirmed
from orders.admin.commands.declared import inputs_of
from orders.admin.commands.forms import as_shown
from orders.admin.commands.once import OnceForm, new_token
from orders.admin.orders import detail, timeline
from orders.messages import NewLine, RecordPayment
from orders.models import Order
from orders.providers.charges import Charge
from orders.values import LARGEST_ID


class CommandForm(OnceForm):
    #: The version that the page showed.
    version = forms.IntegerField(min_value=0, max_value=LARGEST_ID, widget=forms.HiddenInput)

    def complete(self, message: Any) -> Message:
        included = bool(self.order and self.order.prices_include_tax)
        typed = [input.name for input in inputs_of(self.cls) if input.held is NewLine and getattr(message, input.name)]
        taxed: Message = replace(message, **{name: taxes.on_lines(getattr(message, name), included) for name in typed})
        return taxed


def command_page(request: HttpRequest, order: Order, cls: type[Message]) -> HttpResponse:
    id, name, seen = order.id, cls.stored_name, version_seen(request, order)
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
    seen = detail.number((request.POST or request.GET).get("version", ""))
    return order.version if seen is None else min(seen, order.version)


def preview(request: HttpRequest, order: Order, cls: type[Message]) -> HttpResponse:
    return render(request, "orders/admin/preview.html", _rehearse(request, order, cls, _typed(request, order, cls)))


def show_again(request: HttpRequest, id: int, cls: type[Message], seen: int, refusal: Refused | None) -> HttpResponse:
    """What was typed, on the order as it stands now and ready for another try."""
    order = open_order(request, id)
    typed = _typed(request, order, cls)
    typed["version"], typed["token"] = str(order.version), new_token()
    form = CommandForm(cls, typed, order=order)
    unconfirmed = isinstance(refusal, Unconfirmed)
    if form.is_valid() and refusal and not (unconfirmed or isinstance(refusal, StaleVersion)):
        form.refuse(refusal)
    status = 409 if refusal and not unconfirmed else 200
    return show_form(request, order, form, seen, status=status, unconfirmed=unconfirmed)


def _typed(request: HttpRequest, order: Order, cls: type[Message]) -> QueryDict:
    """In an edit, a field that was left alone takes the order's present value, so that it undoes nobody's change."""
    typed, seen = request.POST.copy(), version_seen(request, order)
    if seen < order.version and prefill.is_edit(cls.stored_name):
        then, now = (CommandForm(cls, order=each).shown() for each in (order.as_of(version=seen), order))
        for name in {*then, *now} - {"token"}:
            if as_shown(typed.get(name)) == as_shown(then.get(name)):
                typed[name] = now.get(name, "")
    return typed


def show_form(request: HttpRequest, order: Order, form: CommandForm, seen: int, **context: Any) -> HttpResponse:
    name = form.cls.stored_name
    missed = narration.steps(order, after=seen) if seen < order.version and not sending.is_quiet(name) else []
    stale = [timeline.entry_for(step) for step in missed if not sending.is_quiet(step.command)]
    command = detail.button(order, form.cls)
    if not (command.blocked or form.errors):
        rehearsed = _rehearse(request, order, form.cls, form.shown())
        # A form that has only just been opened is incomplete, which is no fault to point out.
        context |= rehearsed if form.is_bound or rehearsed.keys() != {"trial"} else {}
    return detail.show(request, order, form=form, command=command, stale=stale, **context)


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
        return {"trial": trial, "refused": True}
    return {"trial": trial}


def _announce_charge(request: HttpRequest, order: Order) -> Announcement:
    """A provider's call cannot be rehearsed, but its payment can. The order's version binds the amount."""
    booked = sending.rehearse(request, order, RecordPayment(order.due or 1, "card", (stand_in := new_token())))
    then = booked.text.removeprefix("This ").replace(f" {stand_in}", "")
    return Announcement(f"This charges {money.show(order.due, order.currency)} at once. If that works, it {then}", "")


def _done(order: Order, before: int) -> str:
    deeds = [deed.past for step in reversed(narration.steps(order, after=before)) for deed in step.deeds]
    return f"Done: {get_text_list(deeds, 'and')}." if deeds else "Done."
