"""What has been mirrored of one order. A read is compared with this, so that each change counts once.

It holds nothing personal: details and tracking numbers are kept as digests.
"""

import hashlib
from collections import Counter
from datetime import datetime

import msgspec

from orders.messages.stores import Figures
from orders.models import ChannelOrder, Order, Refund, Shipment
from orders.text import loosely

CANCELLATION, COMPLETION = "cancellation", "completion"


class SeenLine(msgspec.Struct, array_like=True):
    sku: str
    figures: Figures


class SeenParcel(msgspec.Struct, array_like=True):
    #: None if the fulfilment made no parcel here.
    shipment: int | None
    tracking: str
    #: It was sent from the store, and not from here.
    theirs: bool = False
    #: By our line ids. None stands for the whole parcel.
    units: dict[int, int] | None = None


class Seen(msgspec.Struct, omit_defaults=True):
    # Each of these is keyed by the store's ids, and has ours as its values.
    lines: dict[str, SeenLine] = {}
    payments: dict[str, int | None] = {}
    refunds: dict[str, list[int]] = {}
    fulfilments: dict[str, SeenParcel] = {}

    shipping: Figures | None = None
    details: dict[str, str] = {}
    cancelled: bool = False
    abandoned: bool = False
    undone_completion: datetime | None = None
    #: The store's reason not to ship, and our hold for it.
    hold: tuple[str, int] | None = None
    #: The member of staff who has chosen the store's side of the open conflicts, until the next read.
    chosen_by: str = ""
    #: The keys of the conflicts in which both sides have changed the same thing.
    disputed: set[str] = set()
    #: The keys of the conflicts about something that the store no longer has. Each is raised once.
    missed: set[str] = set()
    #: Refunds that were booked by amount, because a warehouse had the units that they name.
    units_due: set[str] = set()
    #: What a file said had been refunded, and no refund of the store has been counted against yet.
    refunded_before: int = 0
    #: Units by SKU that our stock and the store's count differently. With a minus, only the store has taken them off.
    uncounted: dict[str, int] = {}

    #: The keys of writes that must not be made, or not again.
    written: set[str] = set()
    #: When a refund was sent that has had no answer, by key.
    sent_at: dict[str, datetime] = {}
    #: Why the store refused the repeat of such a refund, while the first may yet show.
    refused_repeats: dict[str, str] = {}
    #: Our refunds that came from the store, or from its file.
    not_to_send: set[int] = set()
    #: Why the store refused them, by key.
    refused: dict[str, str] = {}

    @classmethod
    def of(cls, link: ChannelOrder) -> "Seen":
        return msgspec.convert(link.seen, cls, str_keys=True)

    def save_to(self, link: ChannelOrder) -> None:
        link.seen = msgspec.to_builtins(self, str_keys=True)

    def has_refund(self, refund: Refund) -> bool:
        return any(refund.id in ours for ours in self.refunds.values())

    def fulfilments_of(self, parcel: Shipment) -> dict[str, SeenParcel]:
        """A store may divide a parcel, as Shopify does by location."""
        return {id: one for id, one in self.fulfilments.items() if one.shipment == parcel.id}

    def units_lacking(self, parcel: Shipment) -> Counter[int]:
        lacking = Counter({} if parcel.replaces else dict(parcel.units))
        for one in self.fulfilments_of(parcel).values():
            lacking -= Counter(lacking if one.units is None else one.units)
        return lacking

    def has_parcel(self, parcel: Shipment) -> bool:
        return bool(self.fulfilments_of(parcel)) and not self.units_lacking(parcel)


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()[:24]


def tracking_digest(number: str) -> str:
    return digest(loosely(number).replace(" ", ""))


def refund_key(refund: Refund) -> str:
    return digest("refund", refund.order_id, refund.token)


def parcel_key(order: Order, parcel: Shipment) -> str:
    """A restored database gives the id out again, but not at the same time."""
    return digest(order.token, parcel.id, parcel.shipped_at.timestamp())
