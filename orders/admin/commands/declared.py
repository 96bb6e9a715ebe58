"""Reads from a message class all that the back office shows of it."""

import dataclasses
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from msgspec import inspect

from actors import IdempotencyKeyReused, Refused
from actors.validation import reader, unwrap
from orders.refusals import in_plain_words


@dataclass(frozen=True)
class Input:
    """One field of a message."""

    name: str
    type: inspect.Type
    marks: dict[str, Any]
    default: Any

    @property
    def required(self) -> bool:
        return self.default is dataclasses.MISSING

    @property
    def is_money(self) -> bool:
        return bool(self.marks.get("money"))

    @property
    def is_location(self) -> bool:
        return bool(self.marks.get("location"))

    @property
    def children(self) -> str | None:
        """The kind of child row whose id it takes."""
        return self.marks.get("child")

    @property
    def is_refund_route(self) -> bool:
        """It only says which payment any refund goes back through, and is not what the command is about."""
        return self.children == "payments" and not self.required

    @property
    def is_list(self) -> bool:
        return isinstance(self.type, inspect.ListType)

    @property
    def held(self) -> Any:
        """The dataclass that it holds, alone or in a list."""
        held = self.type.item_type if isinstance(self.type, inspect.ListType) else self.type
        return held.cls if isinstance(held, inspect.DataclassType) else None

    @property
    def members(self) -> list["Input"]:
        return inputs_of(self.held) if self.held else []


def _read_inputs(cls: type) -> list[Input]:
    declared = reader(cls).declared.items()
    return [Input(name, *unwrap(inspect.type_info(hint)), default) for name, (hint, default) in declared]


inputs_of: Callable[[Any], list[Input]] = cache(_read_inputs)

_LABELS = {
    "add": "Products to add",
    "add_box": "Add a box",
    "add_note": "Add a note",
    "by_hand": "Pay out by hand",
    "created_at": "Placed at",
    "customer_id": "Customer id",
    "explain_refund": "Say what the refund was for",
    "external_id": "External id",
    "locale": "Language",
    "shipping_tax_rate": "Shipping tax rate in %",
    "tax_rate": "Tax rate in %",
    "vat_id": "VAT id",
    "charge": "Charge a saved card",
    "deadline_at": "Deadline",
    "email": "E-mail",
    "line1": "Street",
    "line2": "Street, second line",
    "pay": "Mark as paid",
    "deliver": "Mark as delivered",
    "deliver_parcel": "Mark parcel as delivered",
    "confirm_recall": "The warehouse gives it back",
    "recall": "Recall from the warehouse",
    "shipped_at": "Left at",
    "confirm_refund": "Mark refund as paid out",
    "fail_refund": "Mark refund as failed",
    "answer": "Message to the customer",
    "damaged": "Of them damaged",
    "fee_tax_rate": "The fee's tax rate in %, if not that of the goods",
    "items": "Products to send instead",
    "missing": "Goods that have not come back",
    "receive_items": "Book in goods",
    "replace": "Send a replacement",
    "return_id": "Return",
    "wish": "The customer wants",
    "resend_mail": "Send a mail again",
    "resend_parcel": "Lost: send again",
    "refund_parcel": "Lost: refund",
    "delta": "Units to add, or with a minus to take away",
    "shipment": "Parcel",
    "sku": "SKU",
    "source": "From",
}


def label(name: str) -> str:
    return _LABELS.get(name) or name.replace("_", " ").capitalize()


def purpose(message: type) -> str:
    return (message.__doc__ or "").partition("\n")[0]


def explain(error: Exception) -> str:
    """Why a command came to nothing, in the words of the back office."""
    if isinstance(error, IdempotencyKeyReused):
        return "This form has been sent before, with other values. Send it again if this is meant as well."
    if not isinstance(error, Refused):
        return f"It failed with {type(error).__name__}, which has been logged."
    if errors := error.details.get("errors"):
        return " ".join(f"{label(name)}: {with_labels(' '.join(said))}" for name, said in errors.items())
    return in_plain_words(error)


def with_labels(text: str) -> str:
    """The rules name a field as the API does, in backticks."""
    return re.sub(r"`(\w+)`", lambda name: f"“{label(name[1])}”", text)
