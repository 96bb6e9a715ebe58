"""Reads a message from JSON, for every entrance. It names each field that is wrong, missing or unknown."""

import dataclasses
import json
from collections import Counter, defaultdict
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any, get_type_hints

import msgspec
from msgspec import inspect

from actors.errors import Invalid

Fields = dict[str, msgspec.Raw]
Errors = dict[str, list[str]]

#: One mistake in each of thousands of lines needs no longer an answer than this.
_MOST_ERRORS = 100
#: In any time zone, these can be stored and read back. A field's annotation may have narrower `years`.
_YEARS = range(2, 9999)
_object = msgspec.json.Decoder(Fields).decode
_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


def refusal(errors: Errors) -> Invalid:
    shown = dict(list(errors.items())[:_MOST_ERRORS])
    return Invalid(" ".join(f"{field}: {' '.join(said)}" for field, said in shown.items()), errors=shown)


def fields_of(body: bytes | msgspec.Raw) -> Fields:
    try:
        return _object(body)
    except (ValueError, RecursionError) as error:
        raise _not_an_object(error) from None


def _not_an_object(error: Exception) -> Invalid:
    cause = "It is nested too deeply" if isinstance(error, RecursionError) else error
    return refusal({"body": [f"It must be a JSON object. {cause}."]})


def refuse_repeated_keys(body: bytes) -> None:
    """Of a key that an object has twice, one parser takes the first value and another the last."""
    try:
        _find_repeats(body.decode(errors="replace"))
    except (json.JSONDecodeError, RecursionError) as error:
        raise _not_an_object(error) from None


def _no_repeat(pairs: list[tuple[str, object]]) -> None:
    """It gives nothing back, so no object of the body is kept in memory."""
    if len(dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise refusal({_shown(key): ["It is given more than once in one object."]})


# Numbers are not wanted here, and `int` would refuse a very long one.
_find_repeats = json.JSONDecoder(object_pairs_hook=_no_repeat, parse_int=len).decode


def _shown(key: str) -> str:
    return key[:100].replace("\0", "").encode(errors="replace").decode()


def _default(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


class Reader:
    """Reads one dataclass. `extras` are further fields of the same object, as (type, default) or a bare type."""

    def __init__(self, cls: Any, **extras: Any) -> None:
        self.cls, self.extras = cls, extras
        hints = get_type_hints(cls, include_extras=True)
        declared = {field.name: (hints[field.name], _default(field)) for field in dataclasses.fields(cls)}
        declared.pop("reply_to", None)  # Where an answer goes is never for the sender of a request to say.
        declared |= {
            name: spec if isinstance(spec, tuple) else (spec, dataclasses.MISSING) for name, spec in extras.items()
        }
        self.declared = declared
        self._fields = {name: _Field(hint) for name, (hint, _) in declared.items()}
        self.numbers = {name for name, field in self._fields.items() if isinstance(field.type, inspect.IntType)}
        self._required = {name for name, (_, default) in declared.items() if default is dataclasses.MISSING}

    def read(self, fields: Fields) -> tuple[Any, dict[str, Any]]:
        """The instance and the extras, or `Invalid`."""
        errors: Errors = defaultdict(list)
        values = self.values(fields, "", errors)
        if errors:
            raise refusal(errors)
        extras = {name: values.pop(name, self.declared[name][1]) for name in self.extras}
        return self.cls(**values), extras

    def values(self, fields: Fields, path: str, errors: Errors) -> dict[str, Any]:
        values = {}
        for name, raw in fields.items():
            if len(errors) >= _MOST_ERRORS:
                break
            if (field := self._fields.get(name)) is None:
                errors[path + _shown(name)].append("There is no such field.")
                continue
            try:
                values[name] = field.decode(raw) if field.is_plain else field.read(raw, path + name, errors)
            except (ValueError, RecursionError) as error:
                errors[path + name].append(field.explain(error, raw))
        if not self._required <= fields.keys():
            for name in sorted(self._required - fields.keys()):
                errors[path + name].append("This field is required.")
        return values


@cache
def reader(cls: type) -> Reader:
    return Reader(cls)


def validated(cls: type, values: dict[str, Any]) -> Any:
    """For entrances whose values are not JSON to begin with, such as forms and query strings."""
    return reader(cls).read(fields_of(msgspec.json.encode(values)))[0]


def unwrap(info: inspect.Type) -> tuple[inspect.Type, dict[str, Any]]:
    """A field's own type without its `| None`, and the `extra` of its annotation."""
    if isinstance(info, inspect.UnionType):
        return unwrap(next(member for member in info.types if not isinstance(member, inspect.NoneType)))
    return (unwrap(info.type)[0], info.extra or {}) if isinstance(info, inspect.Metadata) else (info, {})


def _choices(kind: inspect.Type) -> str:
    if isinstance(kind, inspect.EnumType):
        return ", ".join(str(member.value) for member in kind.cls)
    return ", ".join(map(str, kind.values)) if isinstance(kind, inspect.LiteralType) else ""


class _Field:
    def __init__(self, hint: Any) -> None:
        self.decode = msgspec.json.Decoder(hint).decode
        info = inspect.type_info(hint)
        self.nullable = isinstance(info, inspect.UnionType) and info.includes_none
        self.type, self.extra = unwrap(info)
        item = self.type.item_type if isinstance(self.type, inspect.ListType) else self.type
        self.nested = reader(item.cls) if isinstance(item, inspect.DataclassType) else None
        self.is_plain = not (self.nested or isinstance(self.type, inspect.DateTimeType | inspect.DecimalType))

    def read(self, raw: msgspec.Raw, path: str, errors: Errors) -> Any:
        if self.nullable and bytes(raw) == b"null":
            return None
        if isinstance(self.type, inspect.DecimalType):
            if isinstance(number := self.decode(raw), Decimal) and not number.is_finite():
                raise ValueError("It must be a finite number")
            return number
        if self.nested is None:
            years = self.extra.get("years", _YEARS)
            if (time := self.decode(raw)).year not in years:
                raise ValueError(f"Its year must be from {years[0]} to {years[-1]}")
            return time
        if not isinstance(self.type, inspect.ListType):
            return self._instance(raw, path, errors)
        items = _array(raw)
        least, most = self.type.min_length or 0, self.type.max_length or len(items)
        if not least <= len(items) <= most:
            raise ValueError(f"It must have from {least} to {most:,} items")
        return [self._instance(item, f"{path}[{at}]", errors) for at, item in enumerate(items)]

    def _instance(self, raw: msgspec.Raw, path: str, errors: Errors) -> Any:
        assert self.nested is not None
        try:
            values = self.nested.values(_object(raw), path + ".", errors)
        except ValueError as error:
            errors[path].append(self.explain(error, raw))
        return None if errors else self.nested.cls(**values)

    def _breaks_pattern(self, raw: msgspec.Raw) -> bool:
        """Text of a permitted length can have been refused for nothing else."""
        with suppress(ValueError):
            if isinstance(kind := self.type, inspect.StrType):
                length = len(msgspec.json.decode(raw, type=str))
                return (kind.min_length or 0) <= length <= (kind.max_length or length)
        return False

    def explain(self, error: Exception, raw: msgspec.Raw) -> str:
        if "must" in self.extra and (isinstance(self.type, inspect.DictType) or self._breaks_pattern(raw)):
            return str(self.extra["must"])
        if choices := _choices(self.type):
            return f"It must be one of {choices}."
        if isinstance(self.type, inspect.ListType) and (choices := _choices(self.type.item_type)):
            return f"{str(error).replace('`', '')}. Each must be one of {choices}."
        return str(error).replace("`", "") + "."
