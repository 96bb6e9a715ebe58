"""Reads a query string as a dataclass. What is misspelt, empty or repeated is refused, since ignoring a filter would
list more than was asked for."""

import re
from datetime import date, datetime, time
from functools import cache
from typing import Any

from django.http import QueryDict
from msgspec import inspect

from actors import validation
from orders.models.shop import shop_of

_DIGITS = re.compile(r"-?[0-9]{1,30}")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
#: A `+` that nobody has escaped arrives as a space.
_LOST_PLUS = re.compile(r"(?<=:[0-9]{2})(\.[0-9]+)? (?=[0-9]{2}:?[0-9]{2}$)")


def read(parameters: type, given: QueryDict, shop: str) -> Any:
    kinds, values, errors = _kinds(parameters), dict[str, object](), validation.Errors()
    for name, texts in given.lists():
        kind = kinds.get(name)
        if kind is None:
            values[name] = None  # The reader names it as unknown.
        elif not all(map(str.strip, texts)):
            errors[name] = ["It is empty. Give it a value, or leave it out."]
        elif isinstance(kind, inspect.ListType):
            values[name] = [value for text in texts for value in text.split(",")]
        elif len(texts) > 1:
            errors[name] = ["It is given more than once."]
        else:
            values[name] = _value(kind, texts[0], shop)
    if errors:
        raise validation.refusal(errors)
    return validation.validated(parameters, values)


@cache
def _kinds(parameters: type) -> dict[str, inspect.Type]:
    declared = validation.reader(parameters).declared
    return {name: validation.unwrap(inspect.type_info(hint))[0] for name, (hint, _) in declared.items()}


def _value(kind: inspect.Type, text: str, shop: str) -> object:
    """Text that is no such value stays as it is, for the reader to explain."""
    if isinstance(kind, inspect.IntType) and _DIGITS.fullmatch(text):
        return int(text)
    if isinstance(kind, inspect.BoolType):
        return {"true": True, "false": False}.get(text, text)
    if isinstance(kind, inspect.DateTimeType):
        return _start_of(text, shop) if _DAY.fullmatch(text) else _LOST_PLUS.sub(r"\1+", text)
    return text


def _start_of(day: str, shop: str) -> str:
    try:
        return datetime.combine(date.fromisoformat(day), time(), shop_of(shop).zone).isoformat()
    except ValueError:
        return day
