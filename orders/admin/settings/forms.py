"""A settings form saves only what was changed in it."""

import json
from functools import cached_property
from typing import Any

import msgspec
from django import forms
from django.utils.text import Truncator, normalize_newlines

#: A field's value as a browser sends it: nothing, one text, or a text for each tick.
Sent = list[str]


def _as_sent(field: forms.Field, value: Any) -> Sent:
    if isinstance(field, forms.BooleanField):
        return ["on"] if value else []
    values = value if isinstance(value, list | tuple) else [value]
    return sorted(normalize_newlines(str(each)).strip() for each in values if each not in (None, ""))


class SettingsForm(forms.ModelForm):  # type: ignore[type-arg]
    """The page carries the values that it showed. Where the answer has the same, the stored value stays.

    That is done to the data before it is validated, so that the checks see the row as it will be.
    """

    @cached_property
    def _stored(self) -> dict[str, Sent]:
        return {
            name: _as_sent(field, field.prepare_value(self[name].initial))
            for name, field in self.fields.items()
            if not field.disabled and not isinstance(field.widget, forms.PasswordInput)
        }

    @property
    def shown(self) -> str:
        return json.dumps(self._stored)

    def full_clean(self) -> None:
        clashes = self._merge() if self.is_bound else []
        super().full_clean()
        for name in clashes:
            theirs = Truncator(", ".join(self._stored[name])).chars(200)
            self.add_error(name, f"A colleague has changed this to “{theirs}” meanwhile. Save again to replace that.")

    def _merge(self) -> list[str]:
        """Gives the fields that both sides have changed, each in their own way."""
        try:
            shown = msgspec.json.decode(self.data.get("_shown", ""), type=dict[str, Sent])
        except msgspec.DecodeError:
            shown = {}
        data: Any = self.data.copy()  # type: ignore[attr-defined]
        clashes = []
        for name, stored in self._stored.items():
            field = self.fields[name]
            before, sent = shown.get(name, stored), _as_sent(field, self[name].data)
            if isinstance(field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField):
                sent = sorted({*stored} - ({*before} - {*sent}) | ({*sent} - {*before}))
            elif sent == before:
                sent = stored
            elif stored not in (before, sent):
                clashes.append(name)
            data.setlist(name, sent or [""] * isinstance(field, forms.CharField))
        self.data = data
        return clashes
