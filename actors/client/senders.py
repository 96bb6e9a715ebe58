"""Who asks or tells, why, and which version they saw."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from simple_history.models import HistoricalRecords

from actors.storage.records import Origin
from actors.write.command import User

_MIDDLEWARE = "simple_history.middleware.HistoryRequestMiddleware"


def current_request() -> Any:
    """The request that django-simple-history's middleware has noted."""
    return getattr(HistoricalRecords.context, "request", None) if _MIDDLEWARE in settings.MIDDLEWARE else None


@dataclass(frozen=True, slots=True)
class Sender:
    #: Whose permissions count.
    user: User | None = None
    #: For the history, as is the user's id in `origin`.
    name: str = ""
    origin: Origin | None = None


_NOBODY = Sender()


def identify(user: User | None, reason: str, version: int | None) -> Sender:
    """Without a user, the history names the current request's, as it would for a `save`."""
    named = getattr(current_request(), "user", None) if user is None else user
    if named is None and not reason and version is None:
        return _NOBODY
    if named is not None and not hasattr(named, "get_username"):
        raise TypeError(f"`user` takes a user, and got {type(named).__name__}.")
    if version is not None and type(version) is not int:
        raise TypeError(f"`version` takes an int, and got {type(version).__name__}.")
    if "\0" in (reason := str(reason or "")):
        raise ValueError("A reason cannot contain NUL.")
    user_id = None if named is None or named.pk is None else str(named.pk)
    name = "" if named is None else named.get_username()
    return Sender(user, name, Origin(user_id, reason, version, needs_permission=user is not None))
