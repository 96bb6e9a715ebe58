"""A shop's accounts with providers, what they have told us, and what we are waiting to hear from them."""

from typing import Any
from uuid import uuid4

from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from orders import provider_registry
from orders.models.shop import Shop
from orders.secrets import SecretField

HTTP_ADDRESS = RegexValidator(r"\Ahttps?://[^\s/@?#]+(/[^\s?#]*)?\Z", "It must be an http or https address.")
_TOKEN = RegexValidator(r"\A[!-~]+\Z", "It must be ASCII, with no spaces or line breaks.")


def _order(**options: Any) -> Any:
    return models.ForeignKey("orders.Order", models.DO_NOTHING, db_constraint=False, **options)


class ProviderAccount(models.Model):
    shop = models.ForeignKey(Shop, models.CASCADE, related_name="provider_accounts")
    provider = models.CharField(max_length=50, choices=provider_registry.choices)
    api_key = SecretField("API key", blank=True, validators=[_TOKEN], help_text="Without it, nothing is called.")
    webhook_secret = SecretField(blank=True, help_text="Without it, no webhook is accepted.")
    previous_webhook_secret = SecretField(blank=True, help_text="Also accepted. Empty it once a rotation is over.")
    api_base = models.CharField(
        "API base",
        max_length=500,
        blank=True,
        validators=[HTTP_ADDRESS],
        help_text="Leave empty for the provider's own.",
    )
    reconciled_at = models.DateTimeField(default=timezone.now, editable=False)
    #: The same moment by the database's clock, which fires deadlines and may differ from a host's.
    caught_up_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["shop", "provider"], name="orders_provider_once")]

    def __str__(self) -> str:
        return f"{self.get_provider_display()} for {self.shop_id}"


class IncomingMessage(models.Model):
    """Something that a provider reported, stored in the transaction that applied it."""

    class Status(models.TextChoices):
        APPLIED = "applied"
        IGNORED = "ignored"
        #: It came early, and is applied once it can be.
        KEPT = "kept"

    class Source(models.TextChoices):
        WEBHOOK = "webhook"
        #: The answer to a call of ours.
        CALL = "call"
        POLL = "poll"
        RECONCILIATION = "reconciliation"

    shop = models.ForeignKey(Shop, models.CASCADE, related_name="incoming_messages", db_index=False)
    provider = models.TextField()
    source = models.TextField(choices=Source)
    #: The provider's id for it. An answer to a call or a poll has none.
    message_id = models.TextField(null=True)
    #: The provider's name for what happened.
    kind = models.TextField()
    order = _order(null=True, related_name="incoming_messages")
    #: The payment's id or the tracking number, and another id of the same payment.
    subject = models.TextField(blank=True)
    alias = models.TextField(blank=True)
    status = models.TextField(choices=Status)
    #: Why it was ignored or kept.
    reason = models.TextField(blank=True)
    #: How often it came again, and was ignored for that.
    repeats = models.IntegerField(default=0)
    #: What it says in our terms. It holds nothing personal.
    report = models.JSONField()
    #: The provider's JSON. It is dropped if it belongs to no order, since erasure could not find it.
    payload = models.TextField(blank=True)
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ("view",)
        constraints = [models.UniqueConstraint(fields=["shop", "provider", "message_id"], name="orders_incoming_once")]
        indexes = [
            models.Index(fields=["shop", "id"], name="orders_incoming_newest"),
            models.Index(fields=["subject"], name="orders_incoming_subject"),
            models.Index(fields=["alias"], condition=Q(alias__gt=""), name="orders_incoming_alias"),
            models.Index(fields=["shop", "provider"], condition=Q(status="kept"), name="orders_incoming_kept"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} from {self.provider}"


class Watched(models.Model):
    """Something at a provider that is polled until it has ended."""

    account = models.ForeignKey(ProviderAccount, models.CASCADE, related_name="+")
    order = _order(related_name="+")
    #: The provider's id for it, once that is known.
    reference = models.TextField(blank=True)
    #: None once it has ended.
    poll_at = models.DateTimeField(null=True)
    polls = models.IntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
        default_permissions = ()


class PaymentAttempt(Watched):
    """A checkout or a charge. It is committed before the provider is called, so that a crash leaves a trace."""

    class Kind(models.TextChoices):
        CHECKOUT = "checkout"
        CHARGE = "charge"

    #: The idempotency key, which also comes back in the provider's reports.
    id = models.UUIDField(primary_key=True, default=uuid4)
    kind = models.TextField(choices=Kind)
    amount = models.BigIntegerField()
    #: As in `PaymentReport`.
    state = models.TextField(default="open")
    calls = models.IntegerField(default=0)

    url = models.TextField(blank=True)
    expires_at = models.DateTimeField(null=True)

    customer = models.TextField(blank=True)
    payment_method = models.TextField(blank=True)
    #: The Idempotency-Key of the request for the charge.
    request_key = models.TextField(null=True)

    class Meta(Watched.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["order", "kind"], condition=Q(poll_at__isnull=False), name="orders_one_live_attempt"
            )
        ]
        indexes = [
            models.Index(fields=["poll_at"], condition=Q(poll_at__isnull=False), name="orders_attempt_due"),
            models.Index(fields=["reference"], condition=Q(reference__gt=""), name="orders_attempt_reference"),
        ]


class Tracker(Watched):
    shipment = models.BigIntegerField()
    tracking_number = models.TextField()
    #: The status that the last call or poll gave.
    seen = models.TextField(blank=True)

    class Meta(Watched.Meta):
        constraints = [models.UniqueConstraint(fields=["shipment", "tracking_number"], name="orders_tracked_once")]
        indexes = [
            models.Index(fields=["poll_at"], condition=Q(poll_at__isnull=False), name="orders_tracker_due"),
            models.Index(fields=["reference"], name="orders_tracker_reference"),
        ]
