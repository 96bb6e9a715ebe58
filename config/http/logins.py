"""What django-axes needs from us in order to throttle logins, the first password, and the end of sessions."""

import re
import secrets
import time
from typing import Any

from axes.backends import AxesStandaloneBackend
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from actors.workers.pruning import PRUNE_AT_ONCE
from config.http.error_pages import Refusal


def first_password(*, lasting: bool) -> str:
    """One that may end up in a log names the time when it expires. Changing that would make it a wrong password."""
    return secrets.token_urlsafe(15) + ("" if lasting else f".until.{int(time.time()) + 3600}")


class Guard(AxesStandaloneBackend):
    def authenticate(self, request: HttpRequest | None, **credentials: Any) -> None:
        expiry = re.fullmatch(r"[\w-]{20}\.until\.([0-9]{10})", credentials.get("password") or "")
        if expiry and int(expiry[1]) < time.time():
            raise PermissionDenied
        if request is not None:  # A script that checks a password has no request, and is no stranger.
            super().authenticate(request, **credentials)


def locked_out(request: HttpRequest, *context: object) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    detail = f"Too many logins have failed for this name. Try again in {seconds // 60} minutes."
    return Refusal(429, detail, wait=seconds).response(request.path)


def prune_sessions() -> int:
    expired = Session.objects.filter(expire_date__lt=timezone.now()).values("pk")[:PRUNE_AT_ONCE]
    return Session.objects.filter(pk__in=expired).delete()[0]
