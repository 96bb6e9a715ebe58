"""What a kind of store implements. It translates between the store's API and `snapshot`, and decides nothing.

Every write follows a fresh `read`, and is made only if that does not show it. So a write may be repeated after a lost
answer, as long as the next `read` shows it if it was made.
"""

import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, ClassVar

import httpx
import msgspec
from django.db.models import QuerySet
from django.utils import timezone

from actors import Prepared, Refused, RetryAfter, in_transaction, release_connection
from orders import channel_registry, demo_address
from orders.channels.snapshot import RefundedPart, StoreOrder
from orders.models.channels import SECRET as SECRET
from orders.models.channels import Channel
from orders.providers.base import BadSignature as BadSignature
from orders.webhooks import transport

_LARGEST_ANSWER = 50 * 2**20
#: One that is no longer is sat out. Otherwise each pause would cost every job of a backlog one of its attempts.
_SHORT_PAUSE = timedelta(seconds=5)


class StoreRefused(Refused):
    """The store did not do it, and asking again will not help. Staff read the message."""


class Unreadable(StoreRefused):
    """The order may be there, but the store does not show it, or shows it in a form that cannot be translated."""


class StoreUnavailable(Exception):
    """The store may or may not have done it. Ask again later. Keys that it rejects are this too: they can be mended."""


class Throttled(RetryAfter):
    """The store did not do it, and has said when to come back. Nobody calls it until then."""


@dataclass(frozen=True)
class Change:
    id: str
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class Page:
    changes: list[Change]
    #: Empty on the last page.
    cursor: str = ""


@dataclass(frozen=True, kw_only=True)
class Parcel:
    key: str
    #: Units by line. It is empty for a further box, or for one that replaces a lost parcel.
    units: dict[str, int]
    carrier: str
    tracking_number: str
    #: Nothing is left to send after it.
    last: bool
    #: The id of the fulfilment that it is in the store, if that is only to get this tracking number.
    fulfilment: str = ""


@dataclass(frozen=True, kw_only=True)
class RefundOrder:
    #: The same on every retry, and never that of another refund.
    key: str
    amount: int
    #: The id of the store's payment. It is empty for money that the store has not seen.
    payment: str
    #: What it is for, if that is known. They come to no more than the amount.
    parts: list[RefundedPart] = field(default_factory=list)
    #: If not, it has been paid out already, and the store only records it.
    through_gateway: bool = True


@dataclass(frozen=True)
class Level:
    """How many of a SKU the store would still sell."""

    sku: str
    available: int
    #: The store's own name for what is counted, for `write_stock`.
    item: str = ""


class Store(ABC):
    class Settings(msgspec.Struct, forbid_unknown_fields=True):
        """A kind has its own, with fields of text, numbers or flags. `Annotated[str, SECRET]` is stored encrypted."""

    #: How many SKUs `read_stock` and `write_stock` take at once.
    stock_batch: ClassVar[int] = 50
    #: It is there only within `connected`.
    _reading: transport.Connection | None = None

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.settings: Any = msgspec.convert(channel.all_settings, self.Settings)

    # In

    @abstractmethod
    def prompted(self, body: bytes, headers: Mapping[str, str]) -> list[str]:
        """The ids of the orders that a webhook is about, with no call. Raises `BadSignature`, or `ValueError`."""

    @abstractmethod
    def read(self, id: str) -> StoreOrder | None:
        """None if the store has deleted the order, or it is only a draft."""

    @abstractmethod
    def changes(self, since: datetime, cursor: str = "") -> Page:
        """The orders that changed at or after that time. One that changes meanwhile must not make it skip another."""

    @abstractmethod
    def count(self, placed_from: datetime, placed_before: datetime) -> int: ...

    # Out. The store tells the customer if `channel.store_mails`.

    @abstractmethod
    def write_parcel(self, order: StoreOrder, parcel: Parcel) -> None:
        """The next read must have a fulfilment with its key, or else with its tracking number and units."""

    @abstractmethod
    def write_cancellation(self, order: StoreOrder) -> None:
        """It refunds nothing, and puts the units back into the store's stock."""

    @abstractmethod
    def write_refund(self, order: StoreOrder, refund: RefundOrder) -> None:
        """The next read must have a refund with its key. `StoreRefused` leaves it to staff, so no money has left."""

    def write_completion(self, order: StoreOrder) -> None:  # noqa: B027
        """Nothing is left to send, although no parcel was the `last`: the rest was dropped."""

    def read_stock(self, skus: Collection[str]) -> list[Level]:
        """Without the SKUs that the store does not have, or does not count."""
        raise StoreRefused("This kind of store takes no stock.")

    def write_stock(self, levels: Mapping[Level, int]) -> Collection[Level] | None:
        """Set each to the new number, unless the store no longer has the level that was read.

        It may give those that the store works out by itself, such as a bundle's, so that they are not tried again.
        """
        raise StoreRefused("This kind of store takes no stock.")

    # Setting up

    @abstractmethod
    def test(self) -> str:
        """Check the address, the keys and their rights. Gives a line for staff, such as the store's name."""

    @abstractmethod
    def register_webhooks(self) -> list[str]:
        """Add those that are missing at `channel.webhook_url`, and turn disabled ones on. Says what it changed."""

    @abstractmethod
    def link(self, id: str) -> str:
        """The order's page in the store's back office, with no call."""

    # For a kind to use

    def http(self, method: str, url: str, *, only_reads: bool = False, **request: Any) -> httpx.Response:
        """It takes the arguments of `httpx.Request`, and raises for a 429 and for no answer. Any other is returned.

        A GET, or a call that `only_reads`, may share a connection, and is sent again if the store has just closed that.
        """
        if in_transaction():
            raise RuntimeError("A store must not be called in a transaction, which would hold its locks meanwhile.")
        self.channel.paused_until = (as_stored.first(self.channel.id) or self.channel).paused_until
        left = (self.channel.paused_until or timezone.now()) - timezone.now()
        if left > _SHORT_PAUSE:
            raise Throttled("The store has asked for a pause.", left)
        if left > timedelta():
            release_connection()
            time.sleep(left.total_seconds())
        shared = self._reading if only_reads or method == "GET" else None
        try:
            response = (shared.send if shared else transport.send)(
                httpx.Request(method, url, **request), most_bytes=_LARGEST_ANSWER, private=demo_address.covers(url)
            )
        except transport.PrivateAddress as refusal:
            raise StoreUnavailable(str(refusal)) from None
        except (httpx.HTTPError, OSError) as error:
            raise StoreUnavailable(_why_no_answer(error)) from None
        if response.status_code == 429:
            raise self.pause(transport.retry_after(response) or timedelta(seconds=2))
        return response

    def pause(self, delay: timedelta) -> Throttled:
        """Keep every process from calling the store for so long. Raise the result if the call in hand was refused."""
        Channel.objects.filter(id=self.channel.id).update(paused_until=timezone.now() + delay)
        return Throttled("The store has asked for a pause.", delay)

    def remember(self, value: str) -> None:
        """Keep something such as a token, encrypted, as `channel.memory`. New settings empty it."""
        self.channel.memory = value
        self.channel.save(update_fields=["memory"])


def _why_no_answer(error: Exception) -> str:
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"The store's certificate was refused ({cause.verify_message}). SSL_CERT_FILE can name your own CA."
        cause = cause.__cause__ or cause.__context__
    return f"The store did not answer ({type(error).__name__})."


@Prepared
def as_stored(id: int) -> QuerySet[Channel]:
    return Channel.objects.filter(id=id)


@Prepared
def channel_named(shop: str, name: str) -> QuerySet[Channel]:
    return Channel.objects.filter(shop=shop, name=name)


def store_of(channel: Channel) -> Store:
    store: Store = channel_registry.connector(channel.kind)(channel)
    return store


@contextmanager
def connected(channel: Channel) -> Iterator[Store]:
    """For one piece of work with several calls. A TLS handshake takes two more trips to the store than a call does."""
    store = store_of(channel)
    with closing(transport.Connection()) as store._reading:
        yield store
