import base64
import hmac
import html
import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec

from orders import money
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
    Unreadable,
)
from orders.channels.snapshot import StoreOrder
from orders.channels.woocommerce import payloads, products, snapshots, writing
from orders.channels.woocommerce.client import PAGE, Client, Rejected
from orders.channels.woocommerce.payloads import Known, Order, Refund, Webhook, utc
from orders.models.channels import Channel

TOPICS = ("order.created", "order.updated", "order.deleted", "order.restored")
_NO_ORDER = ("auto-draft", "checkout-draft", "draft", "trash")
_SECOND = timedelta(seconds=1)


class WooCommerce(Store):
    class Settings(msgspec.Struct, forbid_unknown_fields=True):
        consumer_key: Annotated[
            str,
            SECRET,
            msgspec.Meta(min_length=1, description="A Read/Write key from WooCommerce's advanced settings."),
        ]
        consumer_secret: Annotated[str, SECRET, msgspec.Meta(min_length=1)]

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self._api = Client(self)
        #: The order of the last read, which the write that follows needs in WooCommerce's own terms.
        self._last: Order | None = None

    def prompted(self, body: bytes, headers: Mapping[str, str]) -> list[str]:
        # The ping for a new webhook is unsigned.
        if re.fullmatch(rb"webhook_id=\d+", body):
            return []
        given = headers.get("X-WC-Webhook-Signature", "").encode()
        # WordPress may decode HTML entities in the secret before it signs.
        secrets = {self.channel.webhook_secret, html.unescape(self.channel.webhook_secret)}
        expected = [base64.b64encode(hmac.digest(secret.encode(), body, "sha256")) for secret in secrets]
        if not any(hmac.compare_digest(given, one) for one in expected):
            raise BadSignature
        if not headers.get("X-WC-Webhook-Topic", "order.").startswith("order."):
            return []
        return [str(msgspec.json.decode(body, type=Known).id)]

    def read(self, id: str) -> StoreOrder | None:
        self._last = order = self._order(id)
        if not order or not (order.line_items or order.fee_lines or order.total):
            return None
        places = money.exponent(order.currency)
        refunds = list(self._api.each(Refund, f"orders/{id}/refunds", dp=places, orderby="id")) if order.refunds else []
        fulfillments = writing.fulfillments_of(self._api, id) or []
        try:
            return snapshots.snapshot_of(order, refunds, fulfillments, products.virtual_in(self._api, order))
        except (msgspec.ValidationError, ArithmeticError) as error:
            raise Unreadable(f"WooCommerce's order is not in the form that it documents: {error}") from None

    def _order(self, id: str) -> Order | None:
        """Without `dp`, amounts are rounded by the store's setting of today, whatever the order's currency."""
        try:
            order = self._api.get(Order, f"orders/{int(id)}", dp=2)
        except Rejected as error:
            if error.code == "woocommerce_rest_shop_order_invalid_id":
                return None
            raise
        if order.status in _NO_ORDER:
            return None
        if order.currency not in money.currencies():
            raise Unreadable(f"Its currency {order.currency[:20]!r} is none of ISO 4217.")
        places = money.exponent(order.currency)
        return order if places == 2 else self._api.get(Order, f"orders/{int(id)}", dp=places)

    def changes(self, since: datetime, cursor: str = "") -> Page:
        """WooCommerce pages only by offset. In the order of ids, an order that changes meanwhile keeps its place.

        One that is trashed does leave a gap. So each page starts with the last order of the page before, and if that
        has moved up, the list is taken up again earlier.
        """
        status, at, after = (cursor or "any 0 0").split()
        offset, last = int(at), int(after)
        query = _between(modified_after=since - _SECOND) | {"status": status, "offset": offset, "per_page": PAGE}
        fields = "id,date_created_gmt,date_modified_gmt"
        found = self._api.get(list[payloads.Change], "orders", orderby="id", order="asc", _fields=fields, **query)
        if offset and (not found or found[0].id > last):
            return Page([], f"{status} {max(offset - PAGE + 1, 0)} {last}")
        changes = [Change(str(one.id), utc(one.created), utc(one.modified)) for one in found if one.id > last]
        if len(found) == PAGE:
            return Page(changes, f"{status} {offset + PAGE - 1} {max(last, found[-1].id)}")
        return Page(changes, "trash 0 0" if status == "any" else "")

    def count(self, placed_from: datetime, placed_before: datetime) -> int:
        return self._api.total("orders", **_between(after=placed_from - _SECOND, before=placed_before))

    def write_parcel(self, order: StoreOrder, parcel: Parcel) -> None:
        writing.parcel(self._api, order, self._behind(order).status, parcel, mail=self.channel.store_mails)

    def write_completion(self, order: StoreOrder) -> None:
        writing.completion(self._api, order, self._behind(order).status)

    def write_cancellation(self, order: StoreOrder) -> None:
        writing.cancellation(self._api, order, mail=self.channel.store_mails)

    def write_refund(self, order: StoreOrder, refund: RefundOrder) -> None:
        writing.refund(self._api, order, self._behind(order), refund)

    def _behind(self, order: StoreOrder) -> Order:
        found = self._last if self._last and str(self._last.id) == order.id else self._order(order.id)
        if not found:
            raise StoreRefused("The store has deleted the order.")
        return found

    def read_stock(self, skus: Collection[str]) -> list[Level]:
        return list(products.levels(self._api, skus))

    def write_stock(self, levels: Mapping[Level, int]) -> None:
        products.set_levels(self._api, levels)

    def test(self) -> str:
        orders = self._api.total("orders")
        # An empty batch changes nothing, and is refused to a key that may only read.
        self._api.write(list | dict, "POST", "products/batch", {"update": []})  # type: ignore[arg-type]
        return f"WooCommerce has {orders:,} {'order' if orders == 1 else 'orders'}, and the keys may read and write."

    def register_webhooks(self) -> list[str]:
        url, changed = self.channel.webhook_url, []
        hooks = [hook for hook in self._api.each(Webhook, "webhooks", orderby="id") if hook.delivery_url == url]
        # The store never shows a secret, so it is always sent.
        values = {"status": "active", "secret": self.channel.webhook_secret}
        for topic in TOPICS:
            if hook := next((hook for hook in hooks if hook.topic == topic), None):
                self._api.write(Known, "PUT", f"webhooks/{hook.id}", values)
                changed += [] if hook.status == "active" else [f"Turned {topic} on again."]
            else:
                new = {"name": f"Orderkeep: {topic}", "topic": topic, "delivery_url": url}
                self._api.write(Known, "POST", "webhooks", values | new)
                changed.append(f"Added {topic}.")
        return changed

    def link(self, id: str) -> str:
        # A store that keeps orders in tables of their own redirects this to its newer page.
        return f"{self.channel.url}/wp-admin/post.php?post={id}&action=edit"


def _between(**limits: datetime) -> dict[str, object]:
    """The limits are exclusive. With a Z, WooCommerce would turn them into the shop's time and take that for UTC."""
    times = {name: time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S") for name, time in limits.items()}
    return {**times, "dates_are_gmt": "true"}
