import base64
import hmac
import time
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Annotated

import msgspec
from django.utils import timezone

from orders.channels.base import (
    SECRET,
    BadSignature,
    Change,
    Level,
    Page,
    Parcel,
    RefundOrder,
    Store,
    StoreRefused,
    StoreUnavailable,
    Unreadable,
)
from orders.channels.shopify import parcels, refunds, stock
from orders.channels.shopify.client import Client, check, gid, id_of, origin
from orders.channels.shopify.fetching import fetch
from orders.channels.shopify.translating import translate
from orders.channels.snapshot import StoreOrder

SCOPES = "write_orders", "write_merchant_managed_fulfillment_orders", "read_locations"
STOCK_SCOPES = "write_inventory", "read_products"
TOPICS = (
    "ORDERS_CREATE",
    "ORDERS_UPDATED",
    "ORDERS_EDITED",
    "ORDERS_CANCELLED",
    "ORDERS_DELETE",
    "REFUNDS_CREATE",
    "ORDER_TRANSACTIONS_CREATE",
    "APP_UNINSTALLED",
)
_VISIBLE_FOR = timedelta(days=60)
_TOO_OLD = "Shopify shows orders older than 60 days only to an app with the scope read_all_orders."
#: Seconds before each look at a cancellation's job.
_JOB_WAITS = 0, 0.5, 1, 2, 4


class _Edit(msgspec.Struct):
    order_id: int


class _Webhook(msgspec.Struct):
    """An order, or something that names its order."""

    id: int | None = None
    order_id: int | None = None
    order_edit: _Edit | None = None


class Shopify(Store):
    class Settings(Store.Settings):
        client_id: Annotated[str, msgspec.Meta(description="From the app's settings in the Dev Dashboard.")] = ""
        client_secret: Annotated[str, SECRET, msgspec.Meta(description="It also signs the webhooks.")] = ""
        access_token: Annotated[str, SECRET, msgspec.Meta(description="Only for an older app, in place of the id.")] = (
            ""
        )
        location: Annotated[str, msgspec.Meta(description="Where stock is sent, if the store has several.")] = ""

        def __post_init__(self) -> None:
            for name in "client_id", "client_secret", "access_token":
                setattr(self, name, key := getattr(self, name).strip())
                if not (key.isascii() and key.isprintable()):
                    raise ValueError(f"`{name}` has a character that none of Shopify's keys has.")
            if not (self.client_secret and (self.client_id or self.access_token)):
                raise ValueError("Give `client_id` and `client_secret`, or `access_token` and `client_secret`.")

    @cached_property
    def client(self) -> Client:
        return Client(self)

    def prompted(self, body: bytes, headers: Mapping[str, str]) -> list[str]:
        headers = {name.lower(): value for name, value in headers.items()}
        expected = base64.b64encode(hmac.digest(self.settings.client_secret.encode(), body, "sha256"))
        if not hmac.compare_digest(expected, headers.get("x-shopify-hmac-sha256", "").encode()):
            raise BadSignature
        about = headers.get("x-shopify-topic", "").partition("/")[0]
        if about not in ("orders", "refunds", "order_transactions", "fulfillments"):
            return []
        sent = msgspec.json.decode(body, type=_Webhook)
        if not (id := sent.order_edit.order_id if sent.order_edit else sent.id if about == "orders" else sent.order_id):
            raise ValueError("The webhook names no order.")
        return [str(id)]

    def read(self, id: str) -> StoreOrder | None:
        if order := fetch(self.client, id):
            return translate(order)
        # An order that is too old to be shown looks just like one that has been deleted.
        aged = self.channel.orders.filter(store_id=id, placed_at__lt=timezone.now() - _VISIBLE_FOR + timedelta(hours=1))
        if aged.exists() and not self._sees_all_orders():
            raise Unreadable(_TOO_OLD)
        return None

    def changes(self, since: datetime, cursor: str = "") -> Page:
        page = self.client.ask("Orders", query=f"updated_at:>={_quoted(since)}", after=cursor or None)["orders"]
        changes = [
            Change(id_of(one), datetime.fromisoformat(one["processedAt"]), datetime.fromisoformat(one["updatedAt"]))
            for one in page["nodes"]
        ]
        return Page(changes, page["pageInfo"]["endCursor"] if page["pageInfo"]["hasNextPage"] else "")

    def count(self, placed_from: datetime, placed_before: datetime) -> int:
        if placed_from < timezone.now() - _VISIBLE_FOR and not self._sees_all_orders():
            raise StoreRefused(_TOO_OLD)
        query = f"processed_at:>={_quoted(placed_from)} processed_at:<{_quoted(placed_before)}"
        return int(self.client.ask("OrderCount", query=query)["ordersCount"]["count"])

    def _sees_all_orders(self) -> bool:
        return {"handle": "read_all_orders"} in self.client.ask("Access")["currentAppInstallation"]["accessScopes"]

    def write_parcel(self, order: StoreOrder, parcel: Parcel) -> None:
        parcels.write(self.client, order, parcel, self.channel.store_mails)

    def write_completion(self, order: StoreOrder) -> None:
        parcels.complete(self.client, order)

    def write_cancellation(self, order: StoreOrder) -> None:
        id = gid("Order", order.id)
        job = check(self.client.mutate("Cancel", id=id, notify=self.channel.store_mails))["job"]
        for seconds in _JOB_WAITS:
            time.sleep(seconds)
            ended = not job or job["done"] or (self.client.ask("Job", id=job["id"])["job"] or {"done": True})["done"]
            # A job that has failed is done too.
            if ended and self.client.ask("Cancellation", id=id)["order"] != {"cancelledAt": None}:
                return
        raise StoreUnavailable("Shopify has not finished cancelling the order.")

    def write_refund(self, order: StoreOrder, refund: RefundOrder) -> None:
        refunds.write(self.client, order, refund, self.channel.store_mails)

    def read_stock(self, skus: Collection[str]) -> list[Level]:
        return list(stock.read(self.client, skus, self.settings.location))

    def write_stock(self, levels: Mapping[Level, int]) -> list[Level]:
        return stock.write(self.client, levels)

    def test(self) -> str:
        access = self.client.ask("Access")
        granted = {scope["handle"] for scope in access["currentAppInstallation"]["accessScopes"]}
        granted |= {scope.replace("write_", "read_") for scope in granted}
        needed = [*SCOPES, *STOCK_SCOPES] if self.channel.sync_stock else SCOPES
        if missing := [scope for scope in needed if scope not in granted]:
            raise StoreRefused(f"The app lacks these scopes: {', '.join(missing)}.")
        if self.channel.sync_stock:
            stock.location_id(self.client, self.settings.location)
        addresses = [one["shippingAddress"] for one in self.client.ask("LatestAddress")["orders"]["nodes"]]
        if self.client.withheld or (any(addresses) and not any(one and one["address1"] for one in addresses)):
            raise StoreRefused("Shopify withholds customers' names and addresses from the app, so nothing could ship.")
        return f"{access['shop']['name']}." + ("" if "read_all_orders" in granted else f" {_TOO_OLD}")

    def register_webhooks(self) -> list[str]:
        """Shopify has no disabled ones: it removes a subscription whose address keeps failing."""
        uri = self.channel.webhook_url
        there = {one["topic"] for one in self.client.each("Subscriptions", uri=uri)}
        missing = [topic for topic in TOPICS if topic not in there]
        for topic in missing:
            check(self.client.mutate("Subscribe", topic=topic, uri=uri))
        return [f"Added {'/'.join(topic.lower().rsplit('_', 1))}." for topic in missing]

    def link(self, id: str) -> str:
        return f"{origin(self.channel.url)}/admin/orders/{id}"


def _quoted(at: datetime) -> str:
    return f"'{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}'"
