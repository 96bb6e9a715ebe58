"""Stripe, through its SDK."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

import stripe

from orders.providers import stripe_objects as objects
from orders.providers.base import (
    TIMEOUT,
    BadSignature,
    Checkout,
    PaymentProvider,
    PaymentRequest,
    ProviderRefused,
    ProviderUnavailable,
    RefundRequest,
)
from orders.providers.reports import Notice, PaymentReport, RefundReport
from orders.providers.watching import logger

stripe.enable_telemetry = False

_CLOCK_SKEW = timedelta(hours=1)


@lru_cache(maxsize=256)
def _client(api_key: str, api_base: str) -> stripe.StripeClient:
    """Kept for its connections. It does not retry, since whoever calls it does."""
    return stripe.StripeClient(
        api_key,
        base_addresses={"api": api_base.rstrip("/")} if api_base else None,
        max_network_retries=0,
        http_client=stripe.RequestsClient(timeout=TIMEOUT),
    )


def _metadata(request: PaymentRequest) -> dict[str, str]:
    return {"order_id": str(request.order_id), "attempt": request.key}


def _paid_by(payment: str) -> Any:
    """A shop's own checkout may know its payment by the charge."""
    return {"charge" if payment.startswith(("ch_", "py_")) else "payment_intent": payment}


class Stripe(PaymentProvider):
    checkout_lifetime = timedelta(minutes=30), timedelta(hours=24)

    @contextmanager
    def _api(self) -> Iterator[Any]:
        try:
            yield _client(self.account.api_key, self.account.api_base).v1
        except (stripe.InvalidRequestError, stripe.CardError) as error:
            raise ProviderRefused(f"Stripe says: {error.user_message}") from None
        except (stripe.AuthenticationError, stripe.PermissionError):
            # Stripe's words quote the key. Once the key is corrected, a retry goes through.
            raise ProviderUnavailable("Stripe does not accept the shop's API key for this.") from None
        except stripe.StripeError as error:
            raise ProviderUnavailable(f"Stripe gave {error.http_status or 'no answer'}.") from None

    def read(self, body: bytes, headers: Mapping[str, str], secret: str) -> list[Notice]:
        signature = headers.get("Stripe-Signature")
        try:
            stripe.WebhookSignature.verify_header(body, signature, secret, stripe.Webhook.DEFAULT_TOLERANCE)
        except (stripe.SignatureVerificationError, TypeError):  # The comparison takes only ASCII.
            raise BadSignature from None
        return objects.notices(json.loads(body))

    def notices_since(self, start: datetime) -> Iterator[Notice]:
        wanted = {"created": {"gte": int(start.timestamp())}, "types": list(objects.EVENTS), "limit": 100}
        with self._api() as api:
            for event in api.events.list(wanted).auto_paging_iter():
                try:
                    yield from objects.notices(event.to_dict())
                except ValueError as error:
                    logger.warning("%s: event %s cannot be read. %s", self.account, event.id, error)

    def open_checkout(self, request: PaymentRequest, expires_at: datetime, return_url: str) -> Checkout:
        price = {
            "currency": request.currency.lower(),
            "unit_amount": objects.to_stripe(request.amount, request.currency),
            "product_data": {"name": request.description},
        }
        values = {
            "mode": "payment",
            "line_items": [{"quantity": 1, "price_data": price}],
            "metadata": _metadata(request),
            "payment_intent_data": {"metadata": _metadata(request), "description": request.description},
            "adaptive_pricing": {"enabled": False},
            "expires_at": int(expires_at.timestamp()),
            "success_url": return_url,
        }
        with self._api() as api:
            session = api.checkout.sessions.create(values, {"idempotency_key": request.key})
        return Checkout(session.id, session.url)

    def check_checkout(self, reference: str) -> PaymentReport:
        with self._api() as api:
            return objects.session(api.checkout.sessions.retrieve(reference, {"expand": ["payment_intent"]}).to_dict())

    def close_checkout(self, reference: str) -> PaymentReport:
        # Stripe refuses unless the session is open.
        with suppress(ProviderRefused), self._api() as api:
            return objects.session(api.checkout.sessions.expire(reference).to_dict(), "expired")
        return self.check_checkout(reference)

    def charge(self, request: PaymentRequest, customer: str, payment_method: str) -> PaymentReport:
        values = {
            "amount": objects.to_stripe(request.amount, request.currency),
            "currency": request.currency.lower(),
            "customer": customer,
            "payment_method": payment_method,
            "confirm": True,
            "off_session": True,
            "description": request.description,
            "metadata": _metadata(request),
        }
        with self._api() as api:
            return objects.intent(api.payment_intents.create(values, {"idempotency_key": request.key}).to_dict())

    def find_charge(self, request: PaymentRequest, customer: str) -> PaymentReport | None:
        # A list shows an intent at once, where a search may take a minute to.
        since = {"gte": int((request.created_at - _CLOCK_SKEW).timestamp())}
        with suppress(ProviderRefused), self._api() as api:
            for intent in api.payment_intents.list({"customer": customer, "created": since}).auto_paging_iter():
                if (report := objects.intent(intent.to_dict())).key == request.key:
                    return report
        return None

    def refund(self, request: RefundRequest) -> RefundReport:
        values = _paid_by(request.payment) | {
            "amount": objects.to_stripe(request.amount, request.currency),
            "metadata": {"order_id": str(request.order_id), "refund_id": str(request.id)},
        }
        with self._api() as api:
            return objects.refund(api.refunds.create(values, {"idempotency_key": request.key}).to_dict())

    def refunds_of(self, payment: str) -> list[RefundReport]:
        # Stripe refuses if it has no such payment.
        with suppress(ProviderRefused), self._api() as api:
            listed = api.refunds.list(_paid_by(payment) | {"limit": 100}).auto_paging_iter()
            return [objects.refund(refund.to_dict()) for refund in listed]
        return []
