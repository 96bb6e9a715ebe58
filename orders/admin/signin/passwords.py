"""Changing one's password, and choosing a new one through a mailed link."""

from typing import Any

from axes.utils import reset as end_lockout
from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from orders.admin.access import user_of
from orders.admin.pages import page
from orders.services.accounts import offer_password_reset
from orders.services.changes import recorded


class AddressForm(forms.Form):
    email = forms.EmailField(label="E-mail address", widget=forms.EmailInput({"autofocus": True}))


class LinkForm(forms.Form):
    user = forms.IntegerField()
    token = forms.CharField()


def change_page(request: HttpRequest) -> HttpResponse:
    form = PasswordChangeForm(user := user_of(request), request.POST or None)
    if not form.is_valid():
        return page(request, "signin/form", "Change your password", form=form, submit="Change my password")
    _save(form, user.get_username())
    update_session_auth_hash(request, user)
    messages.success(request, "Your password is changed.")
    return redirect("admin:account")


def forgotten_page(request: HttpRequest) -> HttpResponse:
    form = AddressForm(request.POST or None)
    if not form.is_valid():
        return page(request, "signin/forgotten", "Forgotten password", form=form, submit="Send me a link")
    offer_password_reset(form.cleaned_data["email"])
    messages.success(request, "If an account has that address, a link is on its way. If none comes, ask a manager.")
    return redirect("admin:login")


@transaction.atomic
def new_password_page(request: HttpRequest) -> HttpResponse:
    """It signs nobody in, so a mailbox alone does not get past the second step."""
    if (user := _holder(LinkForm(request.GET))) is None:
        return page(request, "signin/spent_link", "This link no longer works", status=410)
    form = SetPasswordForm(user, request.POST or None)
    if not form.is_valid():
        title = f"A new password for {user.get_username()}"
        return page(request, "signin/form", title, form=form, submit="Set my password")
    _save(form, f"{user.get_username()}, through a mailed link")
    end_lockout(username=user.get_username())
    messages.success(request, "Your password is set. Log in with it.")
    return redirect("admin:login")


def _holder(link: LinkForm) -> User | None:
    if not link.is_valid():
        return None
    user = User.objects.select_for_update(no_key=True).filter(pk=link.cleaned_data["user"], is_active=True).first()
    return user if default_token_generator.check_token(user, link.cleaned_data["token"]) else None


def _save(form: Any, by: str) -> None:
    with recorded(form.user, by):
        form.save(commit=False).save(update_fields=["password"])
