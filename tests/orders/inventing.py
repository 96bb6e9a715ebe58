"""Makes a message from its declaration alone, so that the tests meet a new command without being told of it."""

import dataclasses
from datetime import timedelta
from typing import get_type_hints

from django.utils import timezone
from msgspec import inspect

from actors.validation import unwrap


def invent(message, order, dice):
    """Only the required fields get a value."""
    hints = get_type_hints(message, include_extras=True)
    required = [field.name for field in dataclasses.fields(message) if field.default is field.default_factory]
    return message(**{name: _value(inspect.type_info(hints[name]), order, dice) for name in required})


def _value(declared, order, dice):
    kind, marks = unwrap(declared)
    if children := marks.get("child"):
        # Each kind of child counts from the same number, so this is the id that the first would have.
        return dice.choice(list(getattr(order, children)) or order.lines[:1]).id
    match kind:
        case inspect.IntType():
            return max(dice.choice([1, order.due, order.kept]) if marks.get("money") else 1, 1)
        case inspect.StrType():
            return f"text{dice.randrange(10**6)}"
        case inspect.BoolType():
            return dice.random() < 0.5
        case inspect.DateTimeType():
            return max(order.deadline_at or timezone.now(), timezone.now()) + timedelta(days=30)
        case inspect.LiteralType():
            return dice.choice(kind.values)
        case inspect.EnumType():
            return dice.choice(list(kind.cls))
        case inspect.ListType():
            return [_value(kind.item_type, order, dice)]
        case inspect.DataclassType():
            return invent(kind.cls, order, dice)
        case inspect.DictType():
            return {}
    raise TypeError(f"Teach this function to make a {kind}.")
