"""Asking for a return on the customer's page."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils import timezone

from actors import Command, Effects, IdempotencyKeyReused, Message, Refused, execute, now
from orders.messages import RequestReturn, UnitsToReturn, WithdrawReturn
from orders.models import Order, Return, Shipment
from orders.public.overview import REASONS, WISHES, name_of
from orders.refusals import TooManyUnits
from orders.rules import additions, open_returns
from orders.rules.lookup import find
from orders.values import MOST_UNITS

#: A parcel whose delivery nobody has recorded counts as delivered this long after it left.
IN_TRANSIT = timedelta(days=7)
#: Each is a row that every later command of the order loads, and a task for staff.
MOST_RETURNS = 20
SENDER = "the customer"

_quantity = forms.IntegerField(required=False, min_value=0, max_value=MOST_UNITS)


class ReturnsClosed(Refused):
    """This page takes no further return for the order. Please write to us."""


def last_day(order: Order) -> date | None:
    """In the shop's time zone. It counts from the last parcel to arrive, and there is none before the first leaves."""
    sent = [one for one in order.shipments if one.is_open or one.status == Shipment.Status.DELIVERED]
    if not (sent and order.shop.return_window_days):
        return None
    arrived = max(one.delivered_at or one.shipped_at + IN_TRANSIT for one in sent)
    return timezone.localdate(arrived, order.shop.zone) + timedelta(days=order.shop.return_window_days)


def is_in_time(order: Order) -> bool:
    day = last_day(order)
    return day is not None and timezone.localdate(now(), order.shop.zone) <= day


class ReturnForm(forms.Form):
    """The inputs of the lines are no fields of it, as an order can have thousands and each would be rendered apart."""

    #: The same in each copy of one form that a browser sends.
    token = forms.RegexField(r"\A[0-9a-f]{32}\Z", error_messages={"invalid": "Please send the form again."})
    wish = forms.ChoiceField(choices=WISHES)
    note = forms.CharField(required=False, max_length=2000)

    def __init__(self, order: Order, typed: QueryDict | None = None) -> None:
        super().__init__(typed)
        self.order, self.next_token = order, secrets.token_hex(16)

    def _typed(self, what: str, line: int) -> str:
        return str(self.data.get(f"{what}.{line}", ""))

    def offer(self) -> dict[str, Any]:
        """What the page needs to show it."""
        day = last_day(self.order)
        too_late = day is not None and not is_in_time(self.order)
        return {"form": self, "rows": self._rows(), "reasons": REASONS, "last_day": day, "too_late": too_late}

    def _rows(self) -> list[dict[str, Any]]:
        """One for each line that can be asked for now."""
        order, limit = self.order, open_returns.returnable(self.order)
        if len(order.returns) >= MOST_RETURNS or not is_in_time(order) or additions.blocker(order, RequestReturn):
            return []
        return [
            {"id": line.id, "name": name_of(line), "most": most}
            | {what: self._typed(what, line.id) for what in ("quantity", "reason")}
            for line in order.lines
            if (most := limit(line)) > 0
        ]

    def clean(self) -> dict[str, Any]:
        """Whether the units can still be returned is left to the command, which knows a repeat of itself."""
        lines, faults = [], []
        for line in self.order.lines:
            reason = self._typed("reason", line.id)
            try:
                quantity = _quantity.clean(self._typed("quantity", line.id))
            except forms.ValidationError:
                quantity = None
                faults.append(f"Please give a whole number for {name_of(line)}.")
            else:
                if quantity and reason not in REASONS:
                    faults.append(f"Please choose a reason for {name_of(line)}.")
                elif reason and not quantity:
                    faults.append(f"Please say how many of {name_of(line)} you are returning, or choose no reason.")
            if quantity:
                lines.append(UnitsToReturn(line.id, quantity, reason))
        if faults or not lines:
            raise forms.ValidationError([*faults] or ["Please say how many of an item you want to return."])
        if self.cleaned_data.get("wish") == "exchange" and self.cleaned_data.get("note") == "":
            raise forms.ValidationError("Please write what you would like instead.")
        return self.cleaned_data | {"lines": lines}

    def send(self) -> bool:
        """Whether the request now stands. If not, the form has an error."""
        if not self.is_valid():
            return False
        order, typed = self.order, self.cleaned_data
        request = RequestReturn(typed["lines"], typed["wish"], typed["note"])
        key = f"customer-page:{order.id}:{typed['token']}"
        try:
            _send(order, request, _admit, key)
        except Refused as refusal:
            if refusal.retryable:
                # An earlier copy may yet go through.
                self.next_token = typed["token"]
            self.add_error(None, _for_customers(refusal))
        return not self.errors


def withdraw(order: Order, typed: str) -> None:
    """The page that follows shows how the return stands, also if it was too late for this."""
    if (meant := next((one for one in order.returns if str(one.id) == typed), None)) is None:
        return

    def is_untouched(after: Order, effects: Effects) -> None:
        # Or a customer could keep goods that have been replaced in advance.
        if find(after.returns, meant.id, "return").status != Return.Status.WITHDRAWN:
            raise ReturnsClosed

    with suppress(Refused):
        _send(order, WithdrawReturn(meant.id), is_untouched)


def _send(order: Order, message: Message, review: Callable[[Order, Effects], None], key: str | None = None) -> None:
    command = Command(Order, message, tenant=order.tenant, id=order.id, by=SENDER, idempotency_key=key, review=review)
    execute([command])[0].check()


def _admit(order: Order, effects: Effects) -> None:
    """Under the order's lock, with the new return among its own."""
    if order.customer.erased or len(order.returns) > MOST_RETURNS or not is_in_time(order):
        raise ReturnsClosed


def _for_customers(refusal: Refused) -> str:
    """A refusal's own words are for staff, and an app's guard may give away the shop's reasons."""
    if refusal.retryable:
        return "We are busy just now. Please send it again."
    if isinstance(refusal, IdempotencyKeyReused):
        return "You have sent this form before. Send it again if you want to return these as well."
    if isinstance(refusal, TooManyUnits):
        return "That is more than is left to return."
    return str(ReturnsClosed())
