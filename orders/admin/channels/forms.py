"""A channel's form, with a field for each setting of its kind. Secrets go in and never come out."""

from typing import Any, ClassVar, cast

import msgspec
from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.utils.html import escape

from actors.validation import unwrap
from orders import channel_registry
from orders.admin.commands.declared import label
from orders.admin.settings.forms import SettingsForm
from orders.models import Channel
from orders.models.channels import Setting, new_webhook_secret, settings_of
from orders.secrets import Undecryptable

_FIELDS: dict[type, type[forms.Field]] = {
    msgspec.inspect.BoolType: forms.BooleanField,
    msgspec.inspect.IntType: forms.IntegerField,
    msgspec.inspect.FloatType: forms.FloatField,
}


def _password(hint: str) -> forms.Widget:
    return forms.PasswordInput({"placeholder": hint, "autocomplete": "new-password"})


class ChannelForm(SettingsForm):
    """`form_for` adds the kind's fields."""

    kind_name: ClassVar[str]
    own: ClassVar[list[Setting]]
    #: The kind's own settings are to be saved.
    reconfigured = False

    new_webhook_secret = forms.CharField(
        label="Webhook secret",
        required=False,
        max_length=200,
        widget=_password("Made for you. Type to replace it."),
        help_text="Needed only for webhooks that you set up in the store by hand.",
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.instance.kind = self.kind_name
        self.initial |= self.instance.settings
        try:
            self.stored = {name for name, value in self.instance.all_settings.items() if value}
        except Undecryptable:
            self.stored = set()
        if remove := cast(forms.MultipleChoiceField | None, self.fields.get("remove")):
            remove.choices = [one for one in cast(Any, remove.choices) if one[0] in self.stored]
            remove.widget = remove.widget if remove.choices else forms.MultipleHiddenInput()
        self.secrets = [one.name for one in self.own if one.secret and one.name in self.fields]
        for name in self.secrets:
            self.fields[name].widget = _password("Set. Type to replace it." if name in self.stored else "Not set")
            self.fields[name].required &= name not in self.stored

    def clean_url(self) -> str:
        return str(self.cleaned_data["url"]).rstrip("/")

    def add_error(self, field: str | None, error: Any) -> None:
        """The model has one field for all of the kind's settings, which this form lacks."""
        if about_settings := getattr(error, "error_dict", {}).pop("settings", None):
            super().add_error(None, [message.replace("`", "") for one in about_settings for message in one])
        super().add_error(field, error)

    def clean(self) -> None:
        typed, channel = self.cleaned_data, self.instance
        moved = channel.id and typed.get("url", channel.url) != channel.url
        kept = {name for name in self.secrets if name in self.stored and not typed.get(name)}
        kept -= {*typed.get("remove", ())}
        if moved:
            # Or whoever may edit the address could have the keys sent to themselves.
            required = {one.name for one in self.own if one.required}
            for name in sorted(kept & required):
                self.add_error(name, "Paste it again, since the address has changed.")
            kept = set()
        edited = {"remove", *(one.name for one in self.own)} & {*self.changed_data}
        if not self.errors and (moved or edited or not channel.id):
            channel.configure({one.name: typed[one.name] for one in self.own if one.name not in kept})
            self.reconfigured = True
        if secret := typed.get("new_webhook_secret") or ("" if _opens(channel) else new_webhook_secret()):
            channel.webhook_secret = secret

    def full_clean(self) -> None:
        """The model would only say in its own words that the settings which are marked are missing."""
        super().full_clean()
        if self.errors.keys() - {NON_FIELD_ERRORS}:
            self.errors.pop(NON_FIELD_ERRORS, None)


def _opens(channel: Channel) -> bool:
    try:
        return bool(channel.webhook_secret)
    except Undecryptable:
        return False


def form_for(kind: str) -> type[ChannelForm]:
    described: Any = msgspec.inspect.type_info(channel_registry.connector(kind).Settings)
    own = settings_of(kind)
    fields = {one.name: _field(one, field) for one, field in zip(own, described.fields, strict=True)}
    if optional := [(one.name, label(one.name)) for one in own if one.secret and not one.required]:
        fields["remove"] = forms.MultipleChoiceField(
            choices=optional, widget=forms.CheckboxSelectMultiple, required=False
        )
    return type("ChannelForm", (ChannelForm,), {"kind_name": kind, "own": own, **fields})


def _field(setting: Setting, declared: msgspec.inspect.Field) -> forms.Field:
    field = _FIELDS.get(type(unwrap(declared.type)[0]), forms.CharField)
    default = None if setting.secret or declared.default is msgspec.NODEFAULT else declared.default
    # Text can be empty and a flag off, whereas a number that is cleared would be none.
    required = field is not forms.BooleanField and (setting.required or default not in (None, ""))
    return field(label=label(setting.name), required=required, initial=default, help_text=escape(setting.description))
