"""Stripe, through its SDK."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Any

import stripe

from orders import stripe_amounts
from orders.models.record import TOKEN_KEY
from orders.providers import stripe_events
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
from orders.providers.reports import Notice, PaymentReport, RefundReport, Unused
from orders.providers.watching import logger

stripe.enable_telemetry = False

_CLOCK_SKEW = timedelta(hours=1)
#: Seconds to pause each time that Stripe is still working on another request with the same idempotency key.
_KEY_IN_USE_PAUSES = 0.1, 0.2, 0.4, 0.8, 1.5, 2, 2, 3
#: Likewise when a list fails halfway. If it began again each time, a long one might never get to its end.
_NEXT_PAGE_PAUSES = 0.1, 0.2, 0.4, 0.8, 1.5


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
    return {TOKEN_KEY: request.token, "attempt": request.key}


def _amount(request: PaymentRequest | RefundRequest) -> int:
    try:
        return stripe_amounts.to_stripe(request.amount, request.currency)
    except ValueError as error:
        raise ProviderRefused(str(error)) from None


def _create(create: Callable[..., Any], values: dict[str, Any], key: str) -> Any:
    """The link and the worker may send one key at once. The later one gets a 409, and then the other's result."""
    for pause in _KEY_IN_USE_PAUSES:
        try:
            return create(values, {"idempotency_key": key})
        except stripe.StripeError as error:
            if error.http_status != 409:
                raise
        time.sleep(pause)
    return create(values, {"idempotency_key": key})


def _paid_by(payment: str) -> Any:
    """A shop's own checkout may know its payment by the charge."""
    return {"charge" if payment.startswith(objects.CHARGE_PREFIXES) else "payment_intent": payment}


class Stripe(PaymentProvider):
    checkout_lifetime = timedelta(minutes=30), timedelta(hours=24)

    @property
    def _is_live(self) -> bool | None:
        """None if the shop has no key that tells."""
        mode = self.account.api_key.split("_")[1:2]
        return {"live": True, "test": False}.get("".join(mode))

    @property
    def _client(self) -> stripe.StripeClient:
        return _client(self.account.api_key, self.account.api_base)

    @contextmanager
    def _api(self) -> Iterator[Any]:
        try:
            yield self._client.v1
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
        return stripe_events.notices(json.loads(body), self._is_live)

    def notices_since(self, start: datetime) -> Iterator[Notice]:
        for event in self._events_since(start):
            try:
                yield from stripe_events.notices(event, self._is_live)
            except ValueError as error:
                logger.warning("%s: event %s cannot be read. %s", self.account, event["id"], error)
                yield Notice(event["type"], Unused(reason=f"It cannot be read. {error}"), f"{event['id']}/unread")

    def _events_since(self, start: datetime) -> Iterator[objects.Json]:
        """As plain JSON, just as a webhook has it. The SDK's objects turn some fields into Decimals, or fail to."""
        wanted: dict[str, Any] = {"created": {"gte": int(start.timestamp())}, "types": stripe_events.LISTED}
        while True:
            with self._api():
                page = self._page_of_events(wanted)
            yield from page["data"]
            if not (page.get("has_more") and page["data"]):
                return
            wanted["starting_after"] = page["data"][-1]["id"]

    def _page_of_events(self, wanted: dict[str, Any]) -> Any:
        request = partial(self._client.raw_request, "get", "/v1/events", limit=100, **wanted)
        for pause in _NEXT_PAGE_PAUSES if "starting_after" in wanted else ():
            with suppress(stripe.RateLimitError, stripe.APIError):
                return request().data
            time.sleep(pause)
        return request().data

    def open_checkout(self, request: PaymentRequest, expires_at: datetime, return_url: str) -> Checkout:
        price = {
            "currency": request.currency.lower(),
            "unit_amount": _amount(request),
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
            session = _create(api.checkout.sessions.create, values, request.key)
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
            "amount": _amount(request),
            "currency": request.currency.lower(),
            "customer": customer,
            "payment_method": payment_method,
            "confirm": True,
            "off_session": True,
            "description": request.description,
            "metadata": _metadata(request),
        }
        with self._api() as api:
            return objects.intent(_create(api.payment_intents.create, values, request.key).to_dict())

    def find_charge(self, request: PaymentRequest, customer: str) -> PaymentReport | None:
        # A list shows an intent at once, where a search may take a minute to.
        since = {"gte": int((request.created_at - _CLOCK_SKEW).timestamp())}
        with suppress(ProviderRefused), self._api() as api:
            for intent in api.payment_intents.list({"customer": customer, "created": since}).auto_paging_iter():
                if (report := objects.intent(intent.to_dict())).key == request.key:
                    return report
        return None

    def check_payment(self, payment: str) -> PaymentReport | None:
        with suppress(ProviderRefused), self._api() as api:
            return objects.intent(api.payment_intents.retrieve(payment).to_dict())
        return None

    def refund(self, request: RefundRequest) -> RefundReport:
        values = _paid_by(request.payment) | {
            "amount": _amount(request),
            "metadata": {"refund_id": str(request.id)},
        }
        with self._api() as api:
            return objects.refund(_create(api.refunds.create, values, request.key).to_dict())

    def refunds_of(self, payment: str) -> list[RefundReport]:
        # Stripe refuses if it has no such payment.
        with suppress(ProviderRefused), self._api() as api:
            listed = api.refunds.list(_paid_by(payment) | {"limit": 100}).auto_paging_iter()
            return [objects.refund(refund.to_dict()) for refund in listed]
        return []
