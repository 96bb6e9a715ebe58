"""Puts changes to staff, keys and settings on the record, by comparing a row before and after.

Nobody describes a change by hand, so a new setting is covered unasked, and a secret is hidden by its kind of field.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import Model
from django.utils.text import capfirst

from orders.models import Authenticator, MailSetting, SettingChange, Shop, WebhookEndpoint
from orders.secrets import SecretField, Undecryptable

#: Of the fields that no form edits, these are worth recording. Of those that one could, these are not.
_ALSO, _NEVER = {"secret", "revoked_at", "takes_from"}, {"id", "shop", "last_login", "date_joined"}
_KINDS: dict[type[Model], str] = {User: "Staff", Group: "Role", MailSetting: "E-mail"}


@dataclass(frozen=True)
class _Hidden:
    """It is compared by its value, and only `shown` is stored."""

    value: object = field(repr=False)
    shown: str = "(hidden)"

    def __str__(self) -> str:
        return self.shown


@dataclass(frozen=True)
class Snapshot:
    row: str
    subject: str
    shops: frozenset[str]
    values: dict[str, str | _Hidden]


def name_of(model: type[Model], pk: object) -> str:
    return f"{model._meta.label_lower}:{pk}"


def snapshot(row: Model) -> Snapshot | None:
    """As it is stored, or None if it is not. The row stays locked, so that the difference is one person's."""
    stored = row._meta.model._default_manager.select_for_update(no_key=True).filter(pk=row.pk).first()
    if stored is None:
        return None
    fields = (f for f in stored._meta.fields if f.name in _ALSO or (f.editable and f.name not in _NEVER))
    values = {str(capfirst(f.verbose_name)): _value(stored, f) for f in fields} | _related(stored)
    kind = _KINDS.get(type(stored)) or capfirst(stored._meta.verbose_name)
    title = _host(stored.url) if isinstance(stored, WebhookEndpoint) else stored
    return Snapshot(name_of(type(stored), stored.pk), f"{kind}: {title}", frozenset(_shops(stored)), values)


def record(before: Snapshot | None, after: Snapshot | None, by: str) -> None:
    """Once for each shop that it concerns. None of them learns of the others."""
    if (known := after or before) is None:
        return
    action = "changed" if before and after else "added" if after else "deleted"
    old, new = (state.values if state else {} for state in (before, after))
    differences = [
        _difference(label, old.get(label, ""), new.get(label, ""))
        for label in known.values
        if old.get(label, "") != new.get(label, "")
    ]
    were, are = (state.shops if state else frozenset() for state in (before, after))
    shops: list[str | None] = [*sorted(were | are)] or [None]
    for shop in shops:
        joined_or_left = action == "changed" and (shop in were) != (shop in are)
        listed = differences + [["Works here", _text(shop in were), _text(shop in are)]] * joined_or_left
        if listed:
            SettingChange.objects.create(
                shop_id=shop, by=by, action=action, row=known.row, subject=known.subject, differences=listed
            )


@contextmanager
def recorded(row: Model, by: str) -> Iterator[None]:
    """Around code that saves, updates or deletes the row."""
    with transaction.atomic():
        before = snapshot(row)
        yield
        record(before, snapshot(row), by)


def _difference(label: str, old: str | _Hidden, new: str | _Hidden) -> list[str]:
    return [label, str(old), f"{new} (replaced)" if str(old) == str(new) else str(new)]


def _value(row: Model, column: Any) -> str | _Hidden:
    try:
        value = getattr(row, column.attname)
    except Undecryptable:
        value = vars(row)[column.attname]
    if value and (isinstance(column, SecretField) or column.name == "password"):
        return _Hidden(value)
    # Many receivers take a token in the path or the query.
    return _Hidden(value, f"{_host(value)}/…") if value and column.name == "url" else _text(value)


def _related(row: Model) -> dict[str, str | _Hidden]:
    if isinstance(row, Group):
        return {"Permissions": _text([*row.permissions.values_list("codename", flat=True)])}
    if not isinstance(row, User):
        return {}
    app = Authenticator.objects.filter(user=row).first()
    return {
        "Roles": _text([*row.groups.values_list("name", flat=True)]),
        "Two-factor sign-in": _Hidden(app.pk, "On") if app else "",
        "Recovery codes": _Hidden(app.recovery_digests, f"{len(app.recovery_digests)} left") if app else "",
    }


def _shops(row: Any) -> list[str]:
    if isinstance(row, User):
        return [*row.shops.values_list("slug", flat=True)]
    return [] if isinstance(row, Group) else [row.slug if isinstance(row, Shop) else row.shop_id]


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""


def _text(value: object) -> str:
    match value:
        case bool():
            return "Yes" if value else "No"
        case list():
            return ", ".join(sorted(map(str, value)))
        case datetime():
            return f"{value:%Y-%m-%d %H:%M %Z}"
    return "" if value is None else str(value)
