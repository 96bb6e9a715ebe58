"""An ask hands its message over as it is, so nothing else would notice a number where its class says text."""

from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import get_args, get_type_hints

from django.utils.functional import Promise

from actors.messages import Message

_ACCEPTED: dict[object, tuple[type, ...]] = {
    str: (str, Promise),
    int: (int,),
    float: (float, int),
    bool: (bool,),
    NoneType: (NoneType,),
}


def check_values(message: Message) -> None:
    """For fields of plain text, numbers and flags, where it costs next to nothing."""
    cls: type = type(message)
    for name, hint, accepted in _plain_fields(cls):
        if not isinstance(value := getattr(message, name), accepted):
            raise TypeError(f"{cls.__name__}.{name} takes {hint}, and got {type(value).__name__}.")


@cache
def _plain_fields(cls: type) -> list[tuple[str, str, tuple[type, ...]]]:
    hints, found = get_type_hints(cls), []
    for field in fields(cls) if is_dataclass(cls) else ():
        hint = hints[field.name]
        members = get_args(hint) if isinstance(hint, UnionType) else (hint,)
        if all(isinstance(member, type) and member in _ACCEPTED for member in members):
            accepted = tuple(kind for member in members for kind in _ACCEPTED[member])
            found.append((field.name, getattr(hint, "__name__", str(hint)), accepted))
    return found
