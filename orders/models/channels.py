"""A shop's connections to its stores, and how each of their orders stands."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import msgspec
from django.conf import settings as django_settings
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from actors import once_per_batch
from actors.models import ValueField
from orders import channel_registry, demo_address
from orders.models.providers import HTTP_ADDRESS
from orders.models.shop import Shop
from orders.secrets import SecretField

#: Marks a field of a kind's `Settings` that is encrypted, and never shown.
SECRET = msgspec.Meta(extra={"secret": True})
_NAME = RegexValidator(r"\A[a-z0-9][a-z0-9_-]*\Z", "It must be small letters, digits, - and _, such as web.")


@dataclass(frozen=True)
class Setting:
    """One of a kind's own."""

    name: str
    required: bool
    secret: bool
    description: str


def settings_of(kind: str) -> list[Setting]:
    described: Any = msgspec.inspect.type_info(channel_registry.connector(kind).Settings)
    return [
        Setting(
            field.name,
            field.required,
            secret="secret" in (getattr(field.type, "extra", None) or {}),
            description=(getattr(field.type, "extra_json_schema", None) or {}).get("description", ""),
        )
        for field in described.fields
    ]


def new_webhook_secret() -> str:
    return secrets.token_hex(24)


def this_second() -> datetime:
    """Stores date their orders to the second."""
    return timezone.now().replace(microsecond=0)


def _is_plainly_private(url: str) -> bool:
    """With no lookup. Each call checks the address that a name leads to."""
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or not ip_address(host).is_global
    except ValueError:
        return False


class Channel(models.Model):
    shop = models.ForeignKey(Shop, models.CASCADE, related_name="channels", db_index=False)
    #: It is on the channel's orders and in its webhook address, so it never changes.
    name = models.CharField(max_length=50, validators=[_NAME])
    kind = models.CharField(max_length=50, choices=channel_registry.choices)
    url = models.CharField("address", max_length=500, validators=[HTTP_ADDRESS])
    webhook_secret = SecretField(default=new_webhook_secret)
    #: The kind's own, which `configure` divides between these two.
    settings = models.JSONField(default=dict, blank=True)
    secret_settings = SecretField("keys", blank=True)
    enabled = models.BooleanField(default=True, help_text="While it is off, reads and writes wait.")
    store_mails = models.BooleanField(
        "the store mails customers", default=True, help_text="If not, Orderkeep mails them about what is done here."
    )
    sync_stock = models.BooleanField(
        "send stock to the store", default=False, help_text="It overwrites the store's count of each tracked SKU."
    )

    connected_at = models.DateTimeField(default=this_second, editable=False)
    #: Orders placed earlier are left alone. Asking for older ones moves it back.
    takes_from = models.DateTimeField(default=this_second, editable=False)
    #: How many orders the store counted between `takes_from` and `connected_at`.
    older_expected = models.IntegerField(default=0, editable=False)
    #: All changes up to this time have been listed.
    polled_until = models.DateTimeField(default=this_second, editable=False)
    #: Of a poll from there that has not ended: its next page, when it began, and the newest change that it has seen.
    poll_cursor = models.TextField(blank=True, editable=False)
    poll_began_at = models.DateTimeField(null=True, editable=False)
    poll_reached = models.DateTimeField(null=True, editable=False)
    #: When the last poll began, and the last that came to its end.
    asked_at = models.DateTimeField(null=True, editable=False)
    polled_at = models.DateTimeField(null=True, editable=False)
    webhook_at = models.DateTimeField(null=True, editable=False)
    #: Why the last poll failed. The next that works empties it.
    error = models.TextField(blank=True, editable=False)
    paused_until = models.DateTimeField(null=True, editable=False)
    memory = SecretField(blank=True, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["shop", "name"], name="orders_channel_once")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        self.url = self.url.rstrip("/")
        if (
            not django_settings.WEBHOOKS_ALLOW_PRIVATE
            and _is_plainly_private(self.url)
            and not demo_address.covers(self.url)
        ):
            raise ValidationError({"url": "It is private, which needs ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE=1."})
        if twin := Channel.objects.filter(shop=self.shop_id, url__iexact=self.url).exclude(id=self.id).first():
            raise ValidationError({"url": f"The channel {twin} has it already, and each order would come in twice."})
        if self.kind in channel_registry.KINDS:
            try:
                msgspec.convert(self.all_settings, channel_registry.connector(self.kind).Settings)
            except msgspec.ValidationError as error:
                raise ValidationError({"settings": str(error)}) from None

    @property
    def webhook_url(self) -> str:
        return f"{django_settings.PUBLIC_URL}/webhooks/channels/{self.shop_id}/{self.name}/"

    @property
    def all_settings(self) -> dict[str, Any]:
        return {**self.settings, **json.loads(self.secret_settings or "{}")}

    def configure(self, values: Mapping[str, Any]) -> None:
        """Set some of the kind's own settings. Call `full_clean` and `save` afterwards."""
        hidden = {setting.name for setting in settings_of(self.kind) if setting.secret}
        # With all of them given, the old ones are not opened, so keys can be set again after SECRET_KEY was lost.
        merged = {**(self.settings if hidden <= values.keys() else self.all_settings), **values}
        self.settings = {name: value for name, value in merged.items() if name not in hidden}
        self.secret_settings = json.dumps({name: merged[name] for name in sorted(hidden & merged.keys())})
        self.memory = ""


def sender_for(channel: str) -> str:
    """Who the history says that a store's changes are by."""
    return f"the store ({channel})"


@once_per_batch
def channels_we_mail_for(tenant: str) -> set[str]:
    return set(Channel.objects.filter(shop=tenant, store_mails=False).values_list("name", flat=True))


#: Before the name of one of the customer's details, this makes the key of a conflict about it.
DETAIL = "detail:"


@dataclass(frozen=True)
class Conflict:
    """Something that the store has changed and that could not follow here, in words for staff."""

    subject: str
    ours: str
    theirs: str
    #: What it is known by from one read to the next.
    key: str = ""


class ChannelOrder(models.Model):
    """One order of a store. Whoever mirrors it holds this row's lock."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="orders", db_index=False)
    store_id = models.TextField()
    number = models.TextField(blank=True)
    #: None until it has been taken in.
    order = models.OneToOneField(
        "orders.Order", models.DO_NOTHING, db_constraint=False, null=True, related_name="in_store"
    )
    placed_at = models.DateTimeField(null=True)
    #: The store's time for the last change that was read.
    updated_at = models.DateTimeField(null=True)
    #: When we first saw that time. It is emptied by a read so much later that no change can still be given the same.
    first_read_at = models.DateTimeField(null=True)
    read_at = models.DateTimeField(null=True)
    #: What has been mirrored, as `channels.seen.Seen`.
    seen = models.JSONField(default=dict)
    #: Why it could not be taken in, or its last change could not be mirrored.
    problem = models.TextField(blank=True)
    #: They count for as long as the order's hold for them is open.
    conflicts = ValueField(list[Conflict], default=list)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["channel", "store_id"], name="orders_store_order_once")]
        indexes = [models.Index(fields=["channel", "id"], condition=Q(problem__gt=""), name="orders_store_problem")]

    def __str__(self) -> str:
        return f"{self.number or self.store_id} in {self.channel}"


class ChannelStock(models.Model):
    """The store was found to agree with this version of a SKU's stock."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="+", db_index=False)
    sku = models.TextField(db_collation="C")
    version = models.BigIntegerField()
    checked_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["channel", "sku"], name="orders_store_stock_once")]
