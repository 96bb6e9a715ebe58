"""What a provider implements. It translates between a service and `reports`, and knows nothing of orders."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import connection
from django.utils.module_loading import import_string

from actors import Refused, in_transaction, release_connection
from orders import provider_registry
from orders.models import ProviderAccount
from orders.providers.reports import Notice, PaymentReport, RefundReport, ScanReport

#: Seconds for one call. A job makes at most three, which must fit into its lease.
TIMEOUT = 15
#: Set on the threads of `errands`. Many of them may hang at once, so they hold no connection during a call.
on_errand: ContextVar[bool] = ContextVar("on_errand", default=False)


class BadSignature(Exception):
    pass


class ProviderRefused(Refused):
    """The provider did not do it, and asking again will not help."""


class ProviderUnavailable(Exception):
    """The provider may or may not have done it. Ask again later."""


@dataclass(frozen=True)
class PaymentRequest:
    """It is the same on every retry."""

    key: str
    order_id: int
    description: str
    amount: int
    currency: str
    created_at: datetime
    #: The order's token. It still finds the order when a restored database has lost the key.
    token: str = ""


@dataclass(frozen=True)
class RefundRequest:
    key: str
    id: int
    order_id: int
    payment: str
    amount: int
    currency: str


@dataclass(frozen=True)
class Checkout:
    reference: str
    url: str


class Provider(ABC):
    def __init__(self, account: ProviderAccount) -> None:
        self.account = account

    @abstractmethod
    def read(self, body: bytes, headers: Mapping[str, str], secret: str) -> list[Notice]:
        """Verify and translate a webhook, with no call. Raises `BadSignature`, or `ValueError` for a bad body."""

    def notices_since(self, start: datetime) -> Iterable[Notice]:
        """The webhooks that were due since then, if the service can list them."""
        return ()


class PaymentProvider(Provider):
    #: The least and the most time for which the service keeps a payment page open.
    checkout_lifetime = timedelta(), timedelta(days=1)

    @abstractmethod
    def open_checkout(self, request: PaymentRequest, expires_at: datetime, return_url: str) -> Checkout:
        """Make a page on which the customer pays."""

    @abstractmethod
    def check_checkout(self, reference: str) -> PaymentReport: ...

    @abstractmethod
    def close_checkout(self, reference: str) -> PaymentReport:
        """Stop the page from taking money, and say how it ended. It may have been paid."""

    @abstractmethod
    def refund(self, request: RefundRequest) -> RefundReport: ...

    @abstractmethod
    def refunds_of(self, payment: str) -> list[RefundReport]:
        """All of them. A retry looks here first, since the service may have forgotten its key."""

    def charge(self, request: PaymentRequest, customer: str, payment_method: str) -> PaymentReport:
        raise ProviderRefused("This provider cannot charge a saved payment method.")

    def find_charge(self, request: PaymentRequest, customer: str) -> PaymentReport | None:
        """What became of a `charge` whose answer was lost. None if the service has no trace of it."""
        return None

    def check_payment(self, payment: str) -> PaymentReport | None:
        """How a payment of the shop's own checkout stands. None if the service cannot say."""
        return None


class TrackingProvider(Provider):
    @abstractmethod
    def track(self, tracking_number: str, carrier: str) -> ScanReport:
        """Start to follow a parcel. It may be called again for the same one."""

    @abstractmethod
    def check_tracker(self, tracker: str) -> ScanReport: ...


def provider_for(account: ProviderAccount) -> Provider:
    provider: Provider = import_string(provider_registry.known()[account.provider])(account)
    return provider


def _to_call(account: ProviderAccount) -> Any:
    if in_transaction():
        raise RuntimeError("A provider must not be called in a transaction, which would hold its locks meanwhile.")
    release_connection()
    if on_errand.get():
        connection.close()
    return provider_for(account)


def payments_at(account: ProviderAccount) -> PaymentProvider:
    """For one call, which follows at once."""
    provider: PaymentProvider = _to_call(account)
    return provider


def tracking_at(account: ProviderAccount) -> TrackingProvider:
    """For one call, which follows at once."""
    provider: TrackingProvider = _to_call(account)
    return provider
