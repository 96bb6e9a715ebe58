"""Where a shop's events are sent, and how each try went."""

import base64
import secrets
from datetime import timedelta
from urllib.parse import urlsplit

import httpx
from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from actors import Event
from orders import events
from orders.models.shop import Shop
from orders.secrets import SecretField
from orders.stock_events import StockChanged

#: How long the former secret still signs, so that a receiver can switch over without missing an event.
ROTATION = timedelta(days=1)


def event_types() -> list[str]:
    declared = (cls for cls in vars(events).values() if isinstance(cls, type) and issubclass(cls, Event))
    return [cls.stored_name for cls in declared if cls is not Event] + [StockChanged.stored_name]


def validate_event_types(names: object) -> None:
    if not isinstance(names, list) or (unknown := [str(name) for name in names if name not in event_types()]):
        wrong = ", ".join(unknown) if isinstance(names, list) else names
        raise ValidationError(f"There is no event type {wrong}. Choose from {', '.join(event_types())}.")


def validate_no_password(url: str) -> None:
    try:
        has_password = "@" in urlsplit(url).netloc
    except ValueError:
        return  # `URLValidator` refuses it.
    if has_password:
        raise ValidationError(
            "The address is shown to staff, so it cannot hold a password. Check the signature instead."
        )


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


class WebhookEndpoint(models.Model):
    shop = models.ForeignKey(Shop, models.CASCADE, related_name="webhook_endpoints")
    url = models.CharField("URL", max_length=2000, validators=[URLValidator(["http", "https"]), validate_no_password])
    event_types = models.JSONField(
        default=list, blank=True, validators=[validate_event_types], help_text="With none chosen, it gets all."
    )
    enabled = models.BooleanField(default=True)
    secret = SecretField(default=new_secret, editable=False)
    former_secret = SecretField(default="", editable=False)
    rotated_at = models.DateTimeField(null=True, editable=False)
    #: It gets no event from before this, unless that is replayed.
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    def __str__(self) -> str:
        return self.url

    def clean(self) -> None:
        """Django's validator passes some addresses that cannot be called, such as one with the port 99999."""
        try:
            urlsplit(self.url).port  # noqa: B018
            httpx.URL(self.url)
        except (ValueError, httpx.InvalidURL) as error:
            raise ValidationError({"url": f"This address cannot be called: {error}."}) from None

    def wants(self, event_type: str) -> bool:
        """A receiver that takes every type counts on an order in each, so it gets stock only by asking."""
        return event_type in self.event_types if self.event_types else event_type != StockChanged.stored_name

    @property
    def signing_secrets(self) -> list[str]:
        rotating = self.rotated_at is not None and timezone.now() < self.rotated_at + ROTATION
        return [self.secret, self.former_secret] if rotating else [self.secret]

    def rotate(self) -> str:
        """Returns the new secret."""
        self.former_secret, self.secret, self.rotated_at = self.secret, new_secret(), timezone.now()
        self.save(update_fields=["secret", "former_secret", "rotated_at"])
        return self.secret


class WebhookAttempt(models.Model):
    """It keeps nothing of the receiver's answer but the status, since an answer may echo the customer's details."""

    endpoint = models.ForeignKey(WebhookEndpoint, models.CASCADE, related_name="attempts")
    #: A stock's event has none.
    order = models.ForeignKey(
        "orders.Order", models.DO_NOTHING, null=True, db_constraint=False, related_name="webhook_attempts"
    )
    position = models.BigIntegerField()
    event_type = models.TextField()
    number = models.IntegerField()
    status_code = models.IntegerField(null=True)
    #: Empty if it succeeded.
    error = models.TextField(blank=True)
    seconds = models.FloatField()
    at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"{self.event_type} to {self.endpoint}"
