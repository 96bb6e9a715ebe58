"""How a shop reads files of one sort, saved under a name."""

from dataclasses import fields
from typing import Any

from orders.files.parsing.rows import KEY
from orders.files.results import FileError, Options
from orders.models import SavedMapping, Shop

#: `again` is about one load, and must never come back unasked.
_SAVED = [field.name for field in fields(Options) if field.name not in ("again", "labels")]


def saved_names(shop: Shop, kind: str) -> list[str]:
    return list(SavedMapping.objects.filter(shop=shop, kind=kind).order_by("name").values_list("name", flat=True))


def saved_mapping(shop: Shop, kind: str, name: str) -> dict[str, Any]:
    """The keywords for `Options`."""
    if name not in (names := saved_names(shop, kind)):
        raise FileError(f"The shop has no mapping {name!r} for {kind}. It has {', '.join(names) or 'none'}.")
    return dict(SavedMapping.objects.get(shop=shop, kind=kind, name=name).options)


def save_mapping(shop: Shop, kind: str, name: str, options: Options) -> None:
    """It takes the place of one of this name."""
    try:
        KEY(name)
    except ValueError as error:
        raise FileError(f"The mapping's name {name[:60]!r}: {error}") from None
    values = {field: value for field in _SAVED if (value := getattr(options, field))}
    SavedMapping.objects.update_or_create(shop=shop, kind=kind, name=name, defaults={"options": values})
