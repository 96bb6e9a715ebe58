"""Which commands can go to many orders at once, and how each order gets its own message from what staff typed."""

from datetime import datetime
from functools import cache
from typing import Any

from msgspec import inspect

from actors import Invalid, Message, Refused, validation
from orders.admin.commands import choices, prefill
from orders.admin.commands.declared import Input, inputs_of, label
from orders.messages import Replacing
from orders.models import Order, Shop

#: One value of these cannot be right for several orders.
_PARTICULAR = {"reference", "tracking_number", "payment_id", "provider", "customer", "name", "email", "fee_tax_rate"}
_PARTICULAR |= {"further_boxes"}
#: A command of which only one use fits many orders: its label then, and the values that make it so.
_NARROWED = {"credit": ("Credit the shipping", {"shipping": True})}


def shared_inputs(message: type[Message]) -> list[Input]:
    """What staff type once for all of the orders."""
    inputs = inputs_of(message)
    return [i for i in inputs if not (i.is_money or i.is_location or i.children or i.members or i.name in _PARTICULAR)]


def _guessed_inputs(message: type[Message]) -> list[Input]:
    shared = shared_inputs(message)
    return [input for input in inputs_of(message) if input.required and input not in shared]


@cache
def possible() -> dict[str, type[Message]]:
    """The commands that need nothing but shared values and what each order can tell, such as its only hold."""
    return {
        name: message
        for name, message in Order.actor_type.commands.items()
        if all(prefill.guesses(name, input) and input.name not in _PARTICULAR for input in _guessed_inputs(message))
        and (shared_inputs(message) or _guessed_inputs(message) or all(i.is_location for i in inputs_of(message)))
        and not (prefill.is_edit(name) or issubclass(message, Replacing))
    }


def offered() -> dict[str, str]:
    """Labels by name. A command that takes an amount or else lines requires neither, and yet cannot go without."""
    return {
        name: _NARROWED[name][0] if name in _NARROWED else label(name)
        for name, message in possible().items()
        if name in _NARROWED
        or not (any(i.is_money for i in inputs_of(message)) and any(i.members for i in inputs_of(message)))
    }


def fixed_values(command: str) -> dict[str, Any]:
    return _NARROWED[command][1] if command in _NARROWED else {}


def _texts(message: type[Message]) -> list[Input]:
    return [input for input in shared_inputs(message) if isinstance(input.type, inspect.StrType)]


def decisive(command: str, values: dict[str, Any]) -> dict[str, Any]:
    """Without texts such as a reason, which change no outcome."""
    texts = {input.name for input in _texts(possible()[command])}
    return {name: value for name, value in values.items() if name not in texts}


def any_texts(message: type[Message]) -> dict[str, str]:
    """For a rehearsal, which need not wait for them to be typed."""
    return {input.name: "…" for input in _texts(message) if input.required}


def as_typed(message: type[Message], values: dict[str, Any]) -> dict[str, Any]:
    """Stored values, with their times read back."""
    times = {input.name for input in inputs_of(message) if isinstance(input.type, inspect.DateTimeType)}
    return {name: datetime.fromisoformat(value) if name in times else value for name, value in values.items()}


def row_meant(order: Order, message: type[Message]) -> int:
    """The id of the hold, parcel, payment or refund that the order supplies, or 0."""
    rows = (prefill.value(order, message.stored_name, input) for input in _guessed_inputs(message) if input.children)
    return next(rows, 0)


def message_for(order: Order, shop: Shop, cls: type[Message], typed: dict[str, Any]) -> Message:
    values = {
        name: value.replace(tzinfo=shop.zone).isoformat() if isinstance(value, datetime) else value
        for name, value in as_typed(cls, typed).items()
    }
    for input in _guessed_inputs(cls):
        values[input.name] = prefill.value(order, cls.stored_name, input)
        if values[input.name] is None:
            if blocked := choices.why_not(order, cls):
                raise Refused(blocked)
            raise Invalid(f"It is not clear which {label(input.name).lower()} is meant. Choose it on the order's page.")
    message: Message = validation.validated(cls, values)
    return message
