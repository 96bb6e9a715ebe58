"""Taking in the orders that a store had before it was connected: a count first, and then the progress."""

from datetime import datetime, time
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from orders.admin.access import require, user_of
from orders.admin.channels import calling
from orders.admin.pages import page
from orders.admin.wording import moment
from orders.channels import desk
from orders.models import Channel
from orders.services.changes import recorded
from orders.values import YEARS


class Progress(NamedTuple):
    done: int
    expected: int


def progress(channel: Channel) -> Progress | None:
    """None unless older orders are coming in."""
    now = Progress(*desk.older_progress(channel))
    return now if now.done < now.expected else None


class SinceForm(forms.Form):
    since = forms.DateField(label="Placed on or after", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))

    def __init__(self, channel: Channel, request: HttpRequest) -> None:
        super().__init__(request.POST if "since" in request.POST else None)
        self.channel = channel

    def clean_since(self) -> datetime:
        if (day := self.cleaned_data["since"]).year not in YEARS:
            raise forms.ValidationError("Enter the year with four digits.")
        if (since := timezone.make_aware(datetime.combine(day, time()))) >= self.channel.takes_from:
            raise forms.ValidationError(f"Orders from {moment(self.channel.takes_from)} on are taken in already.")
        return since


def older_page(request: HttpRequest, channel: Channel) -> HttpResponse:
    require(request, "orders.add_order")
    form = SinceForm(channel, request)
    if form.is_valid():
        calling.count_older(channel, form.cleaned_data["since"])
        return redirect(request.path)
    counted = channel.calls.filter(purpose=calling.Purpose.COUNT, since__lt=channel.takes_from).first()
    if "counted_at" in request.POST:
        # A colleague may have counted from another day since this page was shown.
        if counted and counted.since and counted.count and request.POST["counted_at"] == counted.started_at.isoformat():
            with recorded(channel, user_of(request).get_username()):
                desk.take_older(channel, counted.since, counted.count)
        else:
            messages.warning(request, "That count is no longer the latest, so nothing was started.")
        return redirect(request.path)
    context: dict[str, Any] = {"channel": channel, "form": form, "counted": counted, "progress": progress(channel)}
    return page(
        request, "channels/older", f"Older orders of {channel}", problems=desk.problems(channel).count(), **context
    )
