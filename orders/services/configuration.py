"""A shop's settings as TOML. What a file leaves out stays as it is."""

from collections.abc import Sequence
from typing import Any, cast

import msgspec
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import models, transaction
from msgspec import UNSET, UnsetType

from orders import channel_registry
from orders.jobs import MailKind
from orders.models import Channel, HoldRule, Location, MailSetting, PaymentMethod, ProviderAccount, Shop
from orders.services import locations
from orders.services.changes import recorded
from orders.text import loosely

_BY = "the configure_shop command"
_Value = str | int | bool


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    def apply(self, row: models.Model, path: str = "") -> None:
        for name, value in msgspec.structs.asdict(self).items():
            if isinstance(value, str | int):
                setattr(row, name, value)
        _save(row, path)


def _save(row: models.Model, path: str) -> None:
    try:
        if isinstance(row, Location):
            locations.check(row)
        row.full_clean()
    except ValidationError as error:
        places = {name: f"{path}{name}".removesuffix(f".{NON_FIELD_ERRORS}") for name in error.message_dict}
        raise ValueError(
            " ".join(f"{places[name]}: {' '.join(said)}" for name, said in error.message_dict.items())
        ) from None
    with recorded(row, _BY):
        row.save()


class MethodSection(_Section):
    window_minutes: int | UnsetType = UNSET
    instructions: str | UnsetType = UNSET


class MailSection(_Section):
    enabled: bool | UnsetType = UNSET
    subject: str | UnsetType = UNSET
    body: str | UnsetType = UNSET


class ProviderSection(_Section):
    api_key: str | UnsetType = UNSET
    webhook_secret: str | UnsetType = UNSET
    previous_webhook_secret: str | UnsetType = UNSET
    api_base: str | UnsetType = UNSET


class LocationSection(_Section):
    label: str | UnsetType = UNSET
    closed: bool | UnsetType = UNSET


class HoldRuleSection(_Section):
    reason: str
    total_above: int | None = None
    currency: str = ""
    countries: str | list[str] = ""
    countries_except: str | list[str] = ""
    payment_methods: str | list[str] = ""
    skus: str | list[str] = ""
    metadata: dict[str, _Value | list[_Value]] = {}

    def apply(self, row: models.Model, path: str = "") -> None:
        """A rule is replaced whole, since a condition that was left over would let orders through."""
        lists = {name: _listed(getattr(self, name)) for name in ("countries", "countries_except", "payment_methods")}
        skus = _listed(self.skus)
        pairs = [f"{key} = {value}" for key, values in self.metadata.items() for value in _listed(values) or [""]]
        if any("=" in key for key in self.metadata) or any("\n" in text for text in pairs):
            raise ValueError(f"{path}metadata: A key cannot have = in it, nor a value more than one line.")
        texts = {name: ", ".join(items) for name, items in lists.items()}
        values = {"reason": self.reason, "total_above": self.total_above, "currency": self.currency, "from_file": True}
        vars(row).update(values, **texts, skus="\n".join(skus), metadata="\n".join(pairs))
        _save(row, path)


def _listed(given: _Value | Sequence[_Value]) -> list[str]:
    values = [given] if isinstance(given, str | int) else given
    return [str(value).lower() if isinstance(value, bool) else str(value) for value in values]


class ChannelSection(_Section):
    """Whatever else it has is a setting of its kind."""

    kind: str | UnsetType = UNSET
    url: str | UnsetType = UNSET
    webhook_secret: str | UnsetType = UNSET
    enabled: bool | UnsetType = UNSET
    store_mails: bool | UnsetType = UNSET
    sync_stock: bool | UnsetType = UNSET


class ShopFile(_Section):
    name: str | UnsetType = UNSET
    time_zone: str | UnsetType = UNSET
    sender: str | UnsetType = UNSET
    payment_window_minutes: int | UnsetType = UNSET
    write_off_percent: int | UnsetType = UNSET
    second_person_above: str | UnsetType = UNSET
    return_window_days: int | UnsetType = UNSET
    require_two_factor: bool | UnsetType = UNSET
    show_checklist: bool | UnsetType = UNSET
    methods: dict[str, MethodSection] = {}
    locations: dict[str, LocationSection] = {}
    mail: dict[MailKind, MailSection] = {}
    hold_rules: list[HoldRuleSection] | None = None
    channels: dict[str, dict[str, Any]] = {}
    stripe: ProviderSection | None = None
    easypost: ProviderSection | None = None
    #: Those that an app of the user's has added.
    providers: dict[str, ProviderSection] = {}


@transaction.atomic
def configure(slug: str, toml: str) -> tuple[Shop, bool]:
    """The shop, and whether it is new. Raises ValueError, naming the setting, and then changes nothing."""
    settings = msgspec.toml.decode(toml, type=ShopFile)
    shop = Shop.objects.select_for_update(no_key=True).filter(slug=slug).first() or Shop(slug=slug, name=slug)
    created = shop._state.adding
    settings.apply(shop)
    for method, section in settings.methods.items():
        section.apply(_row(PaymentMethod, shop=shop, method=method), f"methods.{method}.")
    _configure_locations(shop, settings.locations)
    if settings.hold_rules is not None:
        _replace_hold_rules(shop, settings.hold_rules)
    for kind, mail in settings.mail.items():
        mail.apply(_row(MailSetting, shop=shop, kind=kind), f"mail.{kind}.")
    for name, account in ({"stripe": settings.stripe, "easypost": settings.easypost} | settings.providers).items():
        if account is not None:
            account.apply(_row(ProviderAccount, shop=shop, provider=name), f"{name}.")
    for name, values in settings.channels.items():
        _configure_channel(shop, name, values)
    return shop, created


def _configure_channel(shop: Shop, name: str, values: dict[str, Any]) -> None:
    path, common = f"channels.{name}.", ChannelSection.__struct_fields__
    try:
        section = msgspec.convert({key: values[key] for key in common if key in values}, ChannelSection)
    except msgspec.ValidationError as error:
        raise ValueError(f"channels.{name}: {error}") from None
    channel = _row(Channel, shop=shop, name=name)
    assert isinstance(channel, Channel)
    if channel.kind and section.kind not in (UNSET, channel.kind):
        raise ValueError(f"{path}kind: It cannot change. Give the other store a channel of its own.")
    channel.kind = channel.kind or section.kind or ""
    if channel.kind not in channel_registry.KINDS:
        raise ValueError(f"{path}kind: It must be one of {', '.join(channel_registry.KINDS)}.")
    channel.configure({key: value for key, value in values.items() if key not in common})
    section.apply(channel, path)


def _replace_hold_rules(shop: Shop, sections: list[HoldRuleSection]) -> None:
    """Those that staff made in the back office stay, unless the file has one with the same reason."""
    left = list(shop.hold_rules.select_for_update(no_key=True).order_by("-from_file", "id"))
    for at, section in enumerate(sections):
        if rule := next((rule for rule in left if rule.reason == section.reason.strip()), None):
            left.remove(rule)
        section.apply(rule or HoldRule(shop=shop), f"hold_rules[{at}].")
    for rule in left:
        if rule.from_file:
            with recorded(rule, _BY):
                rule.delete()


def _configure_locations(shop: Shop, sections: dict[str, LocationSection]) -> None:
    """A file that names all of the open ones also puts them in its order."""
    by_name = {loosely(name): section for name, section in sections.items()}
    if len(by_name) < len(sections):
        raise ValueError("locations: Two of them differ only in case.")
    names_all = not shop.locations.filter(closed=False).exclude(name__in=by_name).exists()
    positions = {name: position for position, name in enumerate(by_name, 1)}
    # Those to close come last, as another must be open by then.
    for name, section in sorted(by_name.items(), key=lambda pair: pair[1].closed is True):
        location = cast(Location, _row(Location, shop=shop, name=name))
        if names_all:
            location.position = positions[name]
        section.apply(location, f"locations.{name}.")


def _row(model: type[models.Model], **key: Any) -> models.Model:
    return model._default_manager.select_for_update(no_key=True).filter(**key).first() or model(**key)
