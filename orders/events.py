"""What an order publishes. Events carry no personal details, apart from a `reason` that staff typed."""

from dataclasses import dataclass
from datetime import datetime

from actors import Event


@dataclass(frozen=True)
class Created(Event, name="order.created"):
    reference: str
    currency: str
    total: int
    #: Events that an earlier release published do not have these.
    tax: int | None = None
    discount: int | None = None
    shipping: int | None = None
    prices_include_tax: bool = False
    payment_method: str = ""
    shipping_method: str = ""
    created_at: datetime | None = None


@dataclass(frozen=True)
class Imported(Event, name="order.imported"):
    reference: str
    currency: str
    total: int
    status: str


@dataclass(frozen=True)
class PaymentRequested(Event, name="order.payment_requested"):
    amount: int
    deadline_at: datetime


@dataclass(frozen=True)
class AwaitingPayment(Event, name="order.awaiting_payment"):
    """The order's store waits for the money, and has the deadline."""

    amount: int


@dataclass(frozen=True)
class DeadlineExtended(Event, name="order.deadline_extended"):
    deadline_at: datetime


@dataclass(frozen=True)
class Accepted(Event, name="order.accepted"):
    due: int


@dataclass(frozen=True)
class Paid(Event, name="order.paid"):
    amount: int


@dataclass(frozen=True)
class PaymentRecorded(Event, name="order.payment_recorded"):
    """Money that did not make the order PAID."""

    payment: int
    amount: int


@dataclass(frozen=True)
class PaymentVoided(Event, name="order.payment_voided"):
    payment: int
    amount: int


@dataclass(frozen=True)
class WrittenOff(Event, name="order.written_off"):
    amount: int


@dataclass(frozen=True)
class WriteOffReversed(Event, name="order.write_off_reversed"):
    """Money or a credit has come that makes this much of a write-off unnecessary."""

    amount: int


@dataclass(frozen=True)
class Credited(Event, name="order.credited"):
    """The price has been lowered. A negative amount takes a credit back."""

    amount: int
    tax: int
    due: int


@dataclass(frozen=True)
class Cancelled(Event, name="order.cancelled"):
    reason: str


@dataclass(frozen=True)
class Reordered(Event, name="order.reordered"):
    reference: str
    carried: int


@dataclass(frozen=True)
class RefundRequested(Event, name="order.refund_requested"):
    refund: int
    amount: int


@dataclass(frozen=True)
class RefundApproved(Event, name="order.refund_approved"):
    refund: int
    amount: int


@dataclass(frozen=True)
class RefundSucceeded(Event, name="order.refund_succeeded"):
    refund: int
    amount: int


@dataclass(frozen=True)
class RefundFailed(Event, name="order.refund_failed"):
    refund: int
    amount: int


@dataclass(frozen=True)
class RefundExplained(Event, name="order.refund_explained"):
    refund: int
    purpose: str


@dataclass(frozen=True)
class ChargebackReversed(Event, name="order.chargeback_reversed"):
    """A dispute that was lost has been won on appeal, and the shop has the money again."""

    refund: int
    amount: int


@dataclass(frozen=True)
class HandoverNews:
    """What a warehouse is told. Its key's feed has those of its own `location`."""

    handover: int
    location: str


@dataclass(frozen=True)
class ToPack:
    #: The line's.
    id: int
    sku: str
    quantity: int


@dataclass(frozen=True)
class SentToWarehouse(HandoverNews, Event, name="order.sent_to_warehouse"):
    """The warehouse is to ship these units."""

    lines: list[ToPack]


@dataclass(frozen=True)
class RecallRequested(HandoverNews, Event, name="order.recall_requested"):
    """The warehouse is to stop, and answer with `confirm_recall`, or with `ship` if the parcel has left."""


@dataclass(frozen=True)
class RecallWithdrawn(HandoverNews, Event, name="order.recall_withdrawn"):
    """The warehouse is to ship after all."""


@dataclass(frozen=True)
class RecallConfirmed(HandoverNews, Event, name="order.recall_confirmed"):
    """The units are no longer the warehouse's to ship."""


@dataclass(frozen=True)
class WarehouseShipped(HandoverNews, Event, name="order.warehouse_shipped"):
    """A parcel with units of the warehouse's has been recorded, by it or by staff."""

    shipment: int
    #: How many units it has still to ship.
    left: int
    #: The parcel overtook a recall. Any units that are left are asked for again.
    despite_recall: bool


@dataclass(frozen=True)
class ParcelSent(Event, name="order.parcel_sent"):
    """A parcel that did not make the order SHIPPED."""

    shipment: int
    carrier: str
    tracking_number: str


@dataclass(frozen=True)
class Shipped(Event, name="order.shipped"):
    """Nothing is left to send. It names the last parcel, if there was one.

    Unless `new_parcel` is true, that parcel left earlier and has had its `order.parcel_sent`.
    """

    shipment: int | None = None
    carrier: str = ""
    tracking_number: str = ""
    #: Events that an earlier release published do not say.
    new_parcel: bool | None = None


@dataclass(frozen=True)
class ParcelDelivered(Event, name="order.parcel_delivered"):
    """An arrival that did not make the order DELIVERED."""

    shipment: int


@dataclass(frozen=True)
class ParcelTroubled(Event, name="order.parcel_troubled"):
    shipment: int
    #: `failed` or `returning`.
    status: str


@dataclass(frozen=True)
class ParcelLost(Event, name="order.parcel_lost"):
    shipment: int


@dataclass(frozen=True)
class TrackingCorrected(Event, name="order.tracking_corrected"):
    shipment: int
    carrier: str
    tracking_number: str


@dataclass(frozen=True)
class Delivered(Event, name="order.delivered"):
    pass


@dataclass(frozen=True)
class ReturnRequested(Event, name="order.return_requested"):
    """The customer wants to send these units back, for a `refund`, an `exchange` or a `replacement`."""

    return_id: int
    lines: dict[int, int]
    wish: str


@dataclass(frozen=True)
class ReturnApproved(Event, name="order.return_approved"):
    """The customer may send the goods."""

    return_id: int


@dataclass(frozen=True)
class ReturnWithdrawn(Event, name="order.return_withdrawn"):
    """These units of a return are no longer awaited."""

    return_id: int
    lines: dict[int, int]


@dataclass(frozen=True)
class ReturnRefunded(Event, name="order.return_refunded"):
    """These units of a return are off the price, less the fee."""

    return_id: int
    lines: dict[int, int]
    fee: int


@dataclass(frozen=True)
class Replaced(Event, name="order.replaced"):
    """The order with this reference has been placed as an exchange or a replacement, with this much money."""

    return_id: int
    reference: str
    carried: int


@dataclass(frozen=True)
class ReturnEnded(Event, name="order.return_ended"):
    """A return is `refunded`, `replaced`, `declined` or `withdrawn`."""

    return_id: int
    status: str


@dataclass(frozen=True)
class ReturnReceived(Event, name="order.return_received"):
    #: Units by line id.
    lines: dict[int, int]
    restocked: bool
    #: The return that the command named.
    return_id: int | None = None


@dataclass(frozen=True)
class Returned(Event, name="order.returned"):
    pass


@dataclass(frozen=True)
class Held(Event, name="order.held"):
    hold: int
    kind: str


@dataclass(frozen=True)
class Released(Event, name="order.released"):
    hold: int
    kind: str


@dataclass(frozen=True)
class ReservationMoved(Event, name="order.reservation_moved"):
    """Units are to ship from another location, by staff's choice or after a count."""

    #: All that is left to ship, as units by line id for each location's name.
    locations: dict[str, dict[int, int]]


@dataclass(frozen=True)
class Edited(Event, name="order.edited"):
    total: int


@dataclass(frozen=True)
class NoteAdded(Event, name="order.note_added"):
    pass


@dataclass(frozen=True)
class MailResent(Event, name="order.mail_resent"):
    kind: str


@dataclass(frozen=True)
class CustomerErased(Event, name="order.customer_erased"):
    pass
