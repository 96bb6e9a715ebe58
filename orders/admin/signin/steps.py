"""What stands between a right password and the back office. The site lets nobody in while a step is due."""

from typing import cast

from django.contrib.auth import REDIRECT_FIELD_NAME
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django_otp import DEVICE_ID_SESSION_KEY

from orders.admin.access import shops_of, user_of
from orders.models import Authenticator

CODE, SETUP = "admin:two_factor_code", "admin:two_factor_setup"


def authenticator_of(request: HttpRequest) -> Authenticator | None:
    if "authenticator" not in vars(request):
        vars(request)["authenticator"] = Authenticator.objects.filter(user=user_of(request)).first()
    return cast(Authenticator | None, vars(request)["authenticator"])


def must_use_two_factor(request: HttpRequest) -> bool:
    return any(shop.require_two_factor for shop in shops_of(request).values())


def step_due(request: HttpRequest) -> str | None:
    """The name of its page. It is asked on every request, so a new requirement also binds open sessions."""
    if app := authenticator_of(request):
        return None if request.session.get(DEVICE_ID_SESSION_KEY) == app.persistent_id else CODE
    return SETUP if must_use_two_factor(request) else None


def destination(request: HttpRequest, default: str = "admin:index") -> str:
    """The page that they were on their way to."""
    wanted = request.GET.get(REDIRECT_FIELD_NAME, "")
    return wanted if wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None) else reverse(default)


def go_to(step: str, request: HttpRequest) -> HttpResponse:
    return redirect(reverse(step, query={REDIRECT_FIELD_NAME: destination(request)}))
