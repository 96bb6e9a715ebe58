"""Reads a stored message, event or job, which another release of its class may have written.

A body of an earlier release is converted by the steps in its class's `former_fields`. A body that still differs
from the class is refused whole, so that it waits for code that can read it and no value is dropped.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from functools import cache
from itertools import repeat
from typing import Any, get_origin

import msgspec
from msgspec import inspect

from actors.errors import UnknownFields, UnknownMessage


@dataclass(frozen=True)
class Converted:
    """The field `old` has given way to the field `to`, whose value `by` works out from the stored JSON value."""

    old: str
    _: KW_ONLY
    to: str
    by: Callable[[Any], object]


@dataclass(frozen=True)
class Renamed:
    """The field `old` is now called `to`."""

    old: str
    _: KW_ONLY
    to: str


@dataclass(frozen=True)
class Removed:
    """The field `old` is gone, and its stored values may be dropped."""

    old: str


@dataclass(frozen=True)
class Missing:
    """A body from before `field` was added `means` this value, and not the field's default."""

    field: str
    _: KW_ONLY
    means: object


FieldChange = Converted | Renamed | Removed | Missing
#: Brings parsed JSON up to date in place, and says whether it changed anything.
_Upgrade = Callable[[Any], bool]
#: Where an answer goes. The body of any message may have it, whether or not its class has the field.
_REPLY_TO = "reply_to"


def read(body: msgspec.Raw | bytes, cls: Any) -> Any:
    """Raises a `NotYet` for a body of another release, and `msgspec.ValidationError` for a value of the wrong type."""
    if (upgrade := _upgrade_for(cls)) and upgrade(parsed := msgspec.json.decode(body)):
        body = msgspec.json.encode(parsed)
    return msgspec.json.decode(body, type=cls)


def read_parsed(value: object, cls: Any) -> Any:
    """`read`, for a body that travels as data inside another."""
    return read(msgspec.json.encode(value), cls)


def can_differ(cls: Any) -> bool:
    """Whether the type has fields or choices anywhere in it, which another release may have changed."""
    return _upgrade_for(cls) is not None


def field_changes(cls: object) -> Sequence[FieldChange]:
    """What a class and its bases declare, the bases' first."""
    bases = reversed((get_origin(cls) or cls).__mro__)  # type: ignore[union-attr]
    return [change for base in bases for change in vars(base).get("former_fields", ())]


def first_name(cls: type, field: str) -> str:
    """What a field was called before it was ever renamed."""
    for change in reversed(field_changes(cls)):
        if isinstance(change, Renamed) and change.to == field:
            field = change.old
    return field


def convert(values: dict[str, Any], changes: Iterable[FieldChange], owner: str, fields: Collection[str]) -> bool:
    """Take the steps that apply to these values, in place. `owner` is the class, which has these `fields` now."""
    changed = False
    for change in changes:
        if isinstance(change, Missing):
            changed |= change.field not in values
            values.setdefault(change.field, change.means)
        elif change.old in fields:
            raise UnknownFields(f"{owner} lists `{change.old}` in `former_fields`, and so cannot use that name again.")
        elif change.old in values:
            value, changed = values.pop(change.old), True
            if isinstance(change, Removed):
                continue
            if change.to in values:
                raise UnknownFields(f"{owner} was stored with both `{change.old}` and `{change.to}`.")
            try:
                values[change.to] = change.by(value) if isinstance(change, Converted) else value
            except Exception as error:
                raise UnknownFields(f"Converting `{change.old}` of {owner} raised {type(error).__name__}.") from error
    return changed


@cache
def _upgrade_for(cls: Any) -> _Upgrade | None:
    return _compile(inspect.type_info(cls), {})


def _compile(info: inspect.Type, seen: dict[Any, _Upgrade]) -> _Upgrade | None:
    """None for a type with no fields or choices anywhere in it. `seen` ends the descent into a recursive type.

    Each function passes over JSON of another kind than its own. That is a union's other member, or else a
    value of the wrong type, which msgspec reports. `any` gets lists, or it would stop at the first converted item.
    """
    match info:
        case inspect.Metadata():
            return _compile(info.type, seen)
        case inspect.DataclassType() | inspect.TypedDictType() | inspect.StructType(array_like=False):
            return seen.get(info.cls) or _Record(info, seen)
        case inspect.UnionType():
            members = [upgrade for member in info.types if (upgrade := _compile(member, seen))]
            return (lambda value: any(list(map(_call, members, repeat(value))))) if members else None
        case inspect.CollectionType() if item := _compile(info.item_type, seen):
            return lambda value: isinstance(value, list) and any(list(map(item, value)))
        case inspect.DictType() if entry := _compile(info.value_type, seen):
            return lambda value: isinstance(value, dict) and any(list(map(entry, value.values())))
        case inspect.TupleType() if any(places := [_compile(kind, seen) for kind in info.item_types]):
            return lambda value: isinstance(value, list) and any(list(map(_call, places, value)))
        case inspect.LiteralType():
            return _one_of(info.values, info.values.index)
        case inspect.EnumType():
            choices: type[Enum] = info.cls
            return _one_of([choice.value for choice in choices], choices)
    return None


def _call(upgrade: _Upgrade | None, value: object) -> bool:
    return upgrade is not None and upgrade(value)


def _one_of(choices: Iterable[object], look_up: Callable[[Any], object]) -> _Upgrade:
    kinds = set(map(type, choices))

    def check(value: object) -> bool:
        try:
            if type(value) in kinds:
                look_up(value)
        except ValueError:
            raise UnknownMessage(f"This code does not have the choice {value!r}.") from None
        return False

    return check


class _Record:
    """The upgrade of a class with named fields."""

    def __init__(
        self, info: inspect.DataclassType | inspect.TypedDictType | inspect.StructType, seen: dict[Any, _Upgrade]
    ) -> None:
        seen[info.cls] = self
        self.name, self.changes = info.cls.__name__, field_changes(info.cls)
        self.tag = (info.tag_field, info.tag) if isinstance(info, inspect.StructType) and info.tag_field else None
        self.known = {_REPLY_TO, *(field.encode_name for field in info.fields), *([self.tag[0]] if self.tag else [])}
        self.required = {field.encode_name for field in info.fields if field.required}
        self.nested = {field.encode_name: upgrade for field in info.fields if (upgrade := _compile(field.type, seen))}

    def __call__(self, values: object) -> bool:
        if not isinstance(values, dict) or (self.tag and values.get(self.tag[0]) != self.tag[1]):
            return False
        changed = bool(self.changes) and convert(values, self.changes, self.name, self.known)
        if not self.required <= values.keys() <= self.known:
            if unknown := values.keys() - self.known:
                raise UnknownFields(f"{self.name} has no field {_listed(unknown)} in this code.")
            raise UnknownFields(f"{self.name} was stored without {_listed(self.required - values.keys())}.")
        for name, upgrade in self.nested.items():
            if (value := values.get(name)) is not None:
                changed |= upgrade(value)
        return changed


def _listed(names: Iterable[str]) -> str:
    return " or ".join(f"`{name}`" for name in sorted(names))
