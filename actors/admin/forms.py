"""A plain form for any message."""

from dataclasses import MISSING
from typing import Any
from uuid import uuid4

import msgspec
from django import forms
from msgspec import inspect

from actors import validation
from actors.errors import Invalid
from actors.messages import Message

_FIELDS: dict[type, type[forms.Field]] = {
    inspect.StrType: forms.CharField,
    inspect.IntType: forms.IntegerField,
    inspect.FloatType: forms.FloatField,
    inspect.DecimalType: forms.DecimalField,
    inspect.DateType: forms.DateField,
    inspect.DateTimeType: forms.DateTimeField,
    inspect.TimeType: forms.TimeField,
    inspect.TimeDeltaType: forms.DurationField,
    inspect.UUIDType: forms.UUIDField,
}


class MessageForm(forms.Form):
    """Its own two fields begin with an underscore, so that they meet none of the message's."""

    #: The version that the page showed.
    _version = forms.IntegerField(min_value=0, widget=forms.HiddenInput)
    #: The same for both halves of a double click.
    _token = forms.SlugField(max_length=64, widget=forms.HiddenInput, initial=lambda: uuid4().hex)

    message: Message

    def __init__(self, cls: Any, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.cls, self.declared = cls, validation.reader(cls).declared
        self.fields |= {name: _field(hint, default) for name, (hint, default) in self.declared.items()}

    def clean(self) -> None:
        if self.errors:
            return
        values = {name: self.cleaned_data[name] for name in self.declared}
        given = {name: value for name, value in values.items() if value is not None or self._lacks_default(name)}
        try:
            self.message = validation.validated(self.cls, given)
        except Invalid as invalid:
            for path, said in invalid.details["errors"].items():
                # A path such as "lines[0].sku" points into a JSON field.
                self.add_error(*((path, said) if path in self.fields else (None, f"{path}: {' '.join(said)}")))

    def _lacks_default(self, name: str) -> bool:
        return self.declared[name][1] is MISSING


def _field(hint: Any, default: object) -> forms.Field:
    info = inspect.type_info(hint)
    kind, nullable = validation.unwrap(info)[0], isinstance(info, inspect.UnionType) and info.includes_none
    options: dict[str, Any] = {"required": default is MISSING and not nullable}
    options["initial"] = None if default is MISSING else msgspec.to_builtins(default)
    match kind:
        case inspect.BoolType():
            return forms.BooleanField(required=False, initial=options["initial"])
        case inspect.StrType():
            return forms.CharField(empty_value=None if nullable else "", **options)
        case inspect.LiteralType() | inspect.EnumType():
            values = kind.values if isinstance(kind, inspect.LiteralType) else [member.value for member in kind.cls]
            by_text = {str(value): value for value in values}
            choices = [("", "---------"), *((text, text) for text in by_text)]
            return forms.TypedChoiceField(choices=choices, coerce=by_text.get, empty_value=None, **options)
    return _FIELDS.get(type(kind), forms.JSONField)(**options)
