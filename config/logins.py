"""What django-axes needs from us in order to throttle logins, and the end of sessions."""

from typing import Any

from axes.backends import AxesStandaloneBackend
from django.conf import settings
from django.contrib.sessions.models import Session
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from actors.upkeep import PRUNE_AT_ONCE
from config import limits
from config.refusals import Refusal


class Throttle(AxesStandaloneBackend):
    def authenticate(self, request: HttpRequest | None, **credentials: Any) -> None:
        if request is not None:  # A script that checks a password has no request, and is no stranger.
            super().authenticate(request, **credentials)


def client_address(request: HttpRequest) -> str | None:
    return limits.client_address(request.META)


def locked_out(request: HttpRequest, *context: object) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    detail = f"Too many logins have failed for this name. Try again in {seconds // 60} minutes."
    return Refusal(429, detail, wait=seconds).response(request.path)


def prune_sessions() -> int:
    expired = Session.objects.filter(expire_date__lt=timezone.now()).values("pk")[:PRUNE_AT_ONCE]
    return Session.objects.filter(pk__in=expired).delete()[0]
