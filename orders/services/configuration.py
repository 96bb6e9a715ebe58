"""A shop's settings as TOML. What a file leaves out stays as it is."""

from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.db import models, transaction
from msgspec import UNSET, UnsetType

from orders.jobs import MailKind
from orders.models import MailSetting, PaymentMethod, ProviderAccount, Shop
from orders.services.changes import recorded


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    def apply(self, row: models.Model, path: str = "") -> None:
        for name, value in msgspec.structs.asdict(self).items():
            if isinstance(value, str | int):
                setattr(row, name, value)
        try:
            row.full_clean()
        except ValidationError as error:
            raise ValueError(
                " ".join(f"{path}{name}: {' '.join(said)}" for name, said in error.message_dict.items())
            ) from None
        with recorded(row, "the configure_shop command"):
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


class ShopFile(_Section):
    name: str | UnsetType = UNSET
    time_zone: str | UnsetType = UNSET
    sender: str | UnsetType = UNSET
    payment_window_minutes: int | UnsetType = UNSET
    write_off_percent: int | UnsetType = UNSET
    second_person_above: str | UnsetType = UNSET
    require_two_factor: bool | UnsetType = UNSET
    show_checklist: bool | UnsetType = UNSET
    methods: dict[str, MethodSection] = {}
    mail: dict[MailKind, MailSection] = {}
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
    for kind, mail in settings.mail.items():
        mail.apply(_row(MailSetting, shop=shop, kind=kind), f"mail.{kind}.")
    for name, account in ({"stripe": settings.stripe, "easypost": settings.easypost} | settings.providers).items():
        if account is not None:
            account.apply(_row(ProviderAccount, shop=shop, provider=name), f"{name}.")
    return shop, created


def _row(model: type[models.Model], **key: Any) -> models.Model:
    return model._default_manager.select_for_update(no_key=True).filter(**key).first() or model(**key)
