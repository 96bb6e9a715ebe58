"""The pages on which a person sets up their authenticator app, gives its code, and looks after it."""

import math
from typing import Any

import django_otp
import segno
from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.validators import RegexValidator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django_otp.util import random_hex

from orders.admin import once
from orders.admin.access import user_of
from orders.admin.pages import page
from orders.admin.signin import steps
from orders.admin.wording import counted
from orders.models import Authenticator
from orders.secrets import Undecryptable
from orders.services.changes import recorded

_CODE = {"autocomplete": "one-time-code", "autocapitalize": "none", "spellcheck": "false"}


class CodeForm(forms.Form):
    code = forms.CharField(
        max_length=100,
        widget=forms.TextInput(_CODE | {"autofocus": True}),
        help_text="The six digits in your authenticator app, or one of your recovery codes.",
    )


class PasswordForm(forms.Form):
    """An open session is not enough to change how an account signs in."""

    password = forms.CharField(
        label="Your password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def __init__(self, request: HttpRequest, **options: Any) -> None:
        super().__init__(request.POST or None, **options)
        self.user: User = user_of(request)

    def clean_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your password.")


class SetupForm(PasswordForm):
    """The key travels in the form, so that nothing is stored until a code shows that the app has it."""

    key = forms.CharField(widget=forms.HiddenInput, validators=[RegexValidator(r"\A[0-9a-f]{40}\Z")])
    code = forms.CharField(label="The code that the app shows", max_length=100, widget=forms.TextInput(_CODE))
    field_order = ["code", "password"]


def code_page(request: HttpRequest) -> HttpResponse:
    if steps.step_due(request) != steps.CODE:
        return redirect(steps.destination(request))
    form = CodeForm(request.POST or None)
    if form.is_valid():
        with transaction.atomic():
            app = Authenticator.objects.select_for_update().filter(user=user_of(request)).first()
            if app is None:
                return redirect(steps.destination(request))
            before = len(app.recovery_digests)
            refusal = _refusal(app, form.cleaned_data["code"])
        if not refusal:
            request.session.cycle_key()
            django_otp.login(request, app)
            if (left := len(app.recovery_digests)) < before:
                advice = "If your phone is gone, set up the new one on your account's page."
                messages.warning(request, f"You have {counted(left, 'recovery code')} left. {advice}")
            return redirect(steps.destination(request))
        form.add_error("code", refusal)
    return page(request, "signin/code", "Two-factor sign-in", form=form, submit="Log in")


def _refusal(app: Authenticator, code: str) -> str:
    allowed, reason = app.verify_is_allowed()
    if not allowed:
        seconds = math.ceil((reason["locked_until"] - timezone.now()).total_seconds())
        return f"After a wrong code you have to wait. Try again in {counted(max(seconds, 1), 'second')}."
    try:
        return "" if app.verify_token(code) else "That code is wrong, or has been used. Try the next one."
    except Undecryptable:
        return "The server's secret key has changed, so your app's codes cannot be checked. Use a recovery code."


def setup_page(request: HttpRequest) -> HttpResponse:
    if steps.step_due(request) == steps.CODE:
        return steps.go_to(steps.CODE, request)
    user, form = user_of(request), SetupForm(request)
    valid = form.is_valid()
    app = Authenticator(user=user, key=getattr(form, "cleaned_data", {}).get("key") or random_hex(20))
    if valid and app.take_app_code(form.cleaned_data["code"]):
        codes = app.new_recovery_codes()
        with recorded(user, user.get_username()):
            # A new row has a new id, so sessions that the former phone let in are asked for a code again.
            Authenticator.objects.filter(user=user).delete()
            app.save()
        django_otp.login(request, app)
        return _show_codes(request, codes, steps.destination(request, "admin:account"))
    if valid:
        form.add_error("code", "That code is wrong. Check that your phone's clock is right, and try the next one.")
    image = segno.make(app.setup_url).svg_data_uri(scale=4, light="white")
    context: dict[str, Any] = {"form": form, "app": app, "image": image, "replaces": steps.authenticator_of(request)}
    return page(request, "signin/setup", "Set up two-factor sign-in", submit="Turn on", **context)


def account_page(request: HttpRequest) -> HttpResponse:
    user, app, form = user_of(request), steps.authenticator_of(request), PasswordForm(request)
    required = steps.must_use_two_factor(request)
    if app and form.is_valid():
        if "turn_off" not in request.POST:
            codes = app.new_recovery_codes()
            with recorded(user, user.get_username()):
                app.save(update_fields=["recovery_digests"])
            return _show_codes(request, codes, reverse("admin:account"))
        if not required:
            with recorded(user, user.get_username()):
                app.delete()
            messages.success(request, "Two-factor sign-in is off.")
            return redirect("admin:account")
        form.add_error(None, "A shop of yours requires two-factor sign-in.")
    return page(request, "signin/account", "Your account", form=form, app=app, required=required)


def _show_codes(request: HttpRequest, codes: list[str], back: str) -> HttpResponse:
    advice = "Each signs you in once in place of the app's code. Keep them apart from your phone."
    return once.show(request, once.Secret("Your recovery codes", "\n".join(codes), back, advice))
