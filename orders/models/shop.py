"""A shop is the tenant: its slug is the `tenant` of each of its orders and stocks."""

import hashlib
import secrets
import zoneinfo
from collections.abc import Iterable
from datetime import timedelta
from functools import cache, cached_property
from typing import Any, Self, get_args

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator, validate_slug
from django.db import models

from actors import Prepared, once_per_batch
from orders import mail_templates, money
from orders.jobs import MailKind
from orders.mail_wording import sample, try_out
from orders.provider_registry import PAYMENT_PROVIDERS
from orders.scopes import Scope
from orders.text import ascii_mailbox
from orders.values import BUILT_IN_METHODS

_WINDOW = [MinValueValidator(1), MaxValueValidator(366 * 24 * 60)]


_METHOD_NAME = RegexValidator(
    r"\A[a-z0-9][a-z0-9_-]*\Z", "It must be small letters, digits, - and _, such as paypal or gift_card."
)


def method_label(name: str) -> str:
    return name.replace("_", " ").capitalize()


MAIL_KINDS = [(kind, kind.replace("_", " ").capitalize()) for kind in get_args(MailKind)]


time_zones = cache(zoneinfo.available_timezones)


def validate_time_zone(name: str) -> None:
    if name not in time_zones():
        raise ValidationError(f"{name!r} is not a time zone. Use a name such as Europe/Berlin.")


def validate_template(text: str) -> None:
    try:
        mail_templates.render(text, mail_templates.sample())
    except mail_templates.BadTemplate as error:
        raise ValidationError(str(error)) from None


def validate_amounts(text: str) -> None:
    try:
        money.by_currency(text)
    except ValueError as error:
        raise ValidationError(str(error)) from None


class Shop(models.Model):
    slug = models.CharField(primary_key=True, max_length=50, db_collation="C", validators=[validate_slug])
    name = models.CharField(max_length=200)
    time_zone = models.CharField(max_length=64, default="UTC", validators=[validate_time_zone])
    sender = models.EmailField(blank=True, help_text="The address that mail to customers comes from.")
    payment_window_minutes = models.PositiveIntegerField(default=7 * 24 * 60, validators=_WINDOW)
    write_off_percent = models.PositiveSmallIntegerField(
        default=10,
        validators=[MaxValueValidator(100)],
        help_text="The largest shortfall that staff may write off, as a share of the order's total.",
    )
    second_person_above = models.CharField(
        "second person for refunds above",
        max_length=500,
        blank=True,
        default="",
        db_default="",
        validators=[validate_amounts],
        help_text="Such as EUR 500, USD 550. It counts all refunds of one order. In a currency that is left out, "
        "every refund then needs a second person. Leave it empty for none.",
    )
    #: A shop that was there before this setting has promised its customers no window, so its row has 0.
    return_window_days = models.PositiveSmallIntegerField(
        "days to ask for a return",
        null=True,
        blank=True,
        default=14,
        db_default=0,
        validators=[MaxValueValidator(3660)],
        help_text="For how long after delivery the customer's page takes a request. With 0 it takes none.",
    )
    require_two_factor = models.BooleanField(
        "require two-factor sign-in",
        default=False,
        db_default=False,
        help_text="Its staff, and superusers, must set up an authenticator app before they can go on.",
    )
    show_checklist = models.BooleanField("list what is left to set up on the home page", default=True, db_default=True)
    staff = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="shops")

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        try:
            if "@" in self.sender:
                ascii_mailbox(self.sender)
        except ValueError as error:
            raise ValidationError({"sender": str(error)}) from None

    @property
    def zone(self) -> zoneinfo.ZoneInfo:
        return zoneinfo.ZoneInfo(self.time_zone)

    @cached_property
    def methods(self) -> dict[str, "PaymentMethod"]:
        """Those that the shop has set up, and the built-in ones with their defaults if it has not."""
        stored = [] if self._state.adding else _methods(self.slug)
        return {method: PaymentMethod(method=method) for method in BUILT_IN_METHODS} | {m.method: m for m in stored}

    @cached_property
    def payment_providers(self) -> list[str]:
        """Those that can be called, the one for new payments first."""
        accounts = [] if self._state.adding else _accounts_with_a_key(self.slug)
        return [account.provider for account in accounts if account.provider in PAYMENT_PROVIDERS]

    def method(self, name: str) -> "PaymentMethod":
        """An order keeps its method when the shop removes that, and then has the defaults."""
        return self.methods.get(name) or PaymentMethod(method=name)

    def needs_second_person(self, refunded: int, currency: str) -> bool:
        limits = money.by_currency(self.second_person_above)
        return bool(limits) and refunded > limits.get(currency, 0)

    def payment_window(self, method: str) -> timedelta:
        return timedelta(minutes=self.method(method).window_minutes or self.payment_window_minutes)


@once_per_batch
def shop_of(tenant: str) -> Shop:
    if (shop := _shop.first(tenant)) is None:
        raise Shop.DoesNotExist(f"There is no shop {tenant!r}.")
    return shop


@Prepared
def _shop(slug: str) -> models.QuerySet[Shop]:
    return Shop.objects.filter(slug=slug)


@Prepared
def _methods(slug: str) -> models.QuerySet["PaymentMethod"]:
    return PaymentMethod.objects.filter(shop=slug)


@Prepared
def _accounts_with_a_key(slug: str) -> models.QuerySet[Any]:
    accounts: models.QuerySet[Any] = apps.get_model("orders.ProviderAccount").objects.filter(shop=slug)
    return accounts.exclude(api_key="").order_by("-id")


class PaymentMethod(models.Model):
    shop = models.ForeignKey(Shop, models.CASCADE, related_name="payment_methods")
    method = models.CharField(
        max_length=50, validators=[_METHOD_NAME], help_text="One of the built-in methods, or a new one such as paypal."
    )
    window_minutes = models.PositiveIntegerField(
        null=True, blank=True, validators=_WINDOW, help_text="Leave empty to use the shop's."
    )
    instructions = models.TextField(blank=True, help_text="Shown to the customer with the payment request.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["shop", "method"], name="orders_method_once")]

    def __str__(self) -> str:
        return method_label(self.method)

    def clean(self) -> None:
        if self.method == "carried":
            raise ValidationError({"method": "The journal uses that name for money that goes to a reorder."})


class MailSetting(models.Model):
    shop = models.ForeignKey(Shop, models.CASCADE, related_name="mail_settings")
    kind = models.CharField(max_length=20, choices=MAIL_KINDS)
    enabled = models.BooleanField(default=True)
    subject = models.CharField(max_length=500, blank=True, validators=[validate_template])
    body = models.TextField(
        blank=True, validators=[validate_template], help_text="A Django template. Leave empty for the standard text."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["shop", "kind"], name="orders_mail_once")]

    def __str__(self) -> str:
        return self.get_kind_display()

    def clean_fields(self, exclude: Any = None) -> None:
        """Which variables there are depends on the kind, which a field's validator does not see."""
        super().clean_fields(exclude)
        faults = {}
        for part in {"subject", "body"} - set(exclude or ()):
            try:
                try_out(getattr(self, part), sample(self.kind))
            except mail_templates.BadTemplate as error:
                faults[part] = str(error)
        if faults:
            raise ValidationError(faults)


class SentMail(models.Model):
    """Written once the mail server has taken a mail. A job that finds its own record sends nothing."""

    id = models.UUIDField(primary_key=True)
    order = models.ForeignKey("orders.Order", models.DO_NOTHING, db_constraint=False, related_name="sent_mails")
    kind = models.CharField(max_length=20, choices=MAIL_KINDS)
    message_id = models.TextField()
    #: It asked for money, and had neither a link nor instructions.
    no_way_to_pay = models.BooleanField(default=False, db_default=False)
    sent_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()


class ApiKey(models.Model):
    """Only a key's hash is kept. The key is random and long, so a fast hash is enough."""

    shop = models.ForeignKey(Shop, models.CASCADE, related_name="api_keys")
    name = models.CharField(max_length=100, blank=True)
    read_only = models.BooleanField(default=False)
    #: Values of `Scope`. A key with none can still read.
    scopes = models.JSONField(db_default=[Scope.ALL.value], blank=True)
    #: It makes this a warehouse's key, which sees only the units that are handed over there.
    location = models.ForeignKey("orders.Location", models.CASCADE, null=True, blank=True, related_name="+")
    prefix = models.CharField(max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return f"{self.name} ({self.prefix}…)" if self.name else f"{self.prefix}…"

    @staticmethod
    def hash(key: str) -> str:
        return hashlib.sha256(key.encode(errors="replace")).hexdigest()

    def generate(self) -> str:
        """Give this record a new key, and return it for the only time."""
        key = f"ok_{secrets.token_hex(24)}"
        self.prefix, self.digest = key[:11], self.hash(key)
        return key

    @classmethod
    def issue(
        cls, shop: Shop, *, name: str = "", read_only: bool = False, scopes: Iterable[str] = (Scope.ALL,), **more: Any
    ) -> tuple[Self, str]:
        record = cls(shop=shop, name=name, read_only=read_only, scopes=list(scopes), **more)
        key = record.generate()
        record.save()
        return record, key
