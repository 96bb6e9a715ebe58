"""A form field for each kind of value that a message can declare. `actors.validation` checks the limits."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import msgspec
from django import forms
from django.core.validators import MaxLengthValidator
from msgspec import inspect

from orders import money
from orders.admin.commands.declared import Input, label
from orders.files import parse_money
from orders.models import Shop
from orders.text import tidy
from orders.values import Key


class MoneyField(forms.CharField):
    """Takes an amount as people write it, and gives minor units."""

    def __init__(self, currency: str, least: int = 0, **options: Any) -> None:
        widget = forms.TextInput({"inputmode": "decimal", "class": "money", "autocomplete": "off"})
        super().__init__(widget=widget, max_length=50, **options)
        self.currency, self.least = currency, least

    def prepare_value(self, value: Any) -> Any:
        return f"{money.to_major(value, self.currency):f}" if isinstance(value, int) else value

    def clean(self, value: Any) -> int | None:
        try:
            amount = parse_money(text, self.currency) if (text := super().clean(value)) else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        if amount is not None and amount < self.least:
            raise forms.ValidationError("It must be more than zero." if self.least else "It cannot be negative.")
        if amount is not None and amount > money.LARGEST_AMOUNT:
            raise forms.ValidationError("It is more than an order can hold.")
        return amount


class UnitsField(forms.IntegerField):
    default_error_messages = {
        "min_value": "It must be at least %(limit_value)s.",
        "max_value": "It must be at most %(limit_value)s.",
    }


class KeyField(forms.CharField):
    """What an actor is named by: an order's reference, or a SKU."""

    def to_python(self, value: Any) -> str:
        return tidy(super().to_python(value) or "")

    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            msgspec.convert(value, Key)
        except msgspec.ValidationError:
            raise forms.ValidationError("It must be one line of at most 200 characters.") from None


class ShopField(forms.ChoiceField):
    """One of the shops that its `ShopsForm` was given."""


class ShopsForm(forms.Form):
    def __init__(self, data: Any = None, files: Any = None, *, shops: Mapping[str, Shop] = {}, **options: Any) -> None:
        super().__init__(data, files, label_suffix="", **options)
        for field in self.fields.values():
            if isinstance(field, ShopField):
                if len(shops) == 1:
                    field.widget, field.initial = forms.HiddenInput(), next(iter(shops)) if field.required else None
                every = [] if field.required else [("", "All")]
                field.choices = every + [(slug, shop.name) for slug, shop in shops.items()]


class JsonField(forms.JSONField):
    """For a shape that has no field of its own, so that any message at all can be sent."""

    widget = forms.Textarea({"rows": 3})


class PairsField(forms.CharField):
    """Names with their values, one a line."""

    widget = forms.Textarea({"rows": 1, "placeholder": "name: value", "class": "grows"})

    def clean(self, value: Any) -> dict[str, str] | None:
        pairs: dict[str, str] = {}
        for line in filter(str.strip, super().clean(value).splitlines()):
            name, colon, text = (part.strip() for part in line.partition(":"))
            if not (name and colon) or name in pairs:
                raise forms.ValidationError("Write each on a line of its own as name: value, and each name once.")
            pairs[name] = text
        return pairs or None


#: For a choice that staff cannot make from its name alone.
_MEANINGS = {
    "missing": {
        "wait": "Leave them out. Only what has come back counts.",
        "advance": "Cover them now. The customer is still to send them.",
        "keep": "Cover them now. The customer need not send them.",
    },
    "purpose": {
        "goods": "Goods or shipping. Enter them below, or enter nothing if their return is to count it.",
        "goodwill": "Goodwill. The customer keeps it, on top of what any return is worth.",
        "mistake": "A mistake. The customer has to pay it again.",
    },
}


def field_for(input: Input, currency: str, choices: list[tuple[Any, str]]) -> forms.Field:
    options: dict[str, Any] = {"label": label(input.name), "required": input.required}
    if not input.required and input.default:
        options["initial"] = input.default
    match input.type:
        case _ if input.is_refund_route:
            options |= {
                "label": "Any refund goes back through",
                "choices": [("", "The newest payment first"), *choices],
            }
            return forms.TypedChoiceField(coerce=int, empty_value=None, **options)
        case _ if input.children:
            return forms.TypedChoiceField(choices=[("", "—"), *choices], coerce=int, empty_value=None, **options)
        case _ if input.is_location:
            return forms.ChoiceField(choices=[("", "—"), *choices], **options)
        case _ if input.is_money:
            return MoneyField(currency, getattr(input.type, "ge", None) or 0, **options)
        case inspect.BoolType():
            options["required"] = False
            return forms.BooleanField(**options)
        case inspect.IntType(ge=least, le=most):
            return UnitsField(min_value=least, max_value=most, **options)
        case inspect.LiteralType(values=values) if _MEANINGS.get(input.name, {}).keys() == set(values):
            return forms.ChoiceField(choices=_MEANINGS[input.name], widget=forms.RadioSelect, **options)
        case inspect.DictType(value_type=inspect.UnionType() | inspect.StrType()):
            return PairsField(**options)
        case inspect.LiteralType(values=values):
            return forms.ChoiceField(choices=[(value, label(str(value))) for value in values], **options)
        case inspect.DateTimeType():
            widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
            return forms.DateTimeField(widget=widget, help_text="In the shop's time zone.", **options)
        case inspect.DateType():
            return forms.DateField(widget=forms.DateInput({"type": "date"}), **options)
        case inspect.StrType(min_length=least, max_length=most):
            # Not as `max_length`, with which a browser cuts off pasted text and says nothing.
            too_long = "It has %(show_value)d characters, and may have %(limit_value)d."
            options["validators"] = [MaxLengthValidator(most, too_long)] if most else []
            options["required"] = input.required and bool(least)
            return forms.CharField(widget=forms.Textarea({"rows": 3}) if input.marks.get("long") else None, **options)
    return JsonField(**options)


def plain(value: Any) -> Any:
    """Browsers send a line break as two characters, and a zone's name does not survive JSON."""
    if isinstance(value, datetime):
        return value.isoformat()
    return value.replace("\r\n", "\n") if isinstance(value, str) else value
