"""What can be sent to an order or a stock.

Each command's endpoint, schema, form and permission come from its class here. The first line of its
docstring is what staff and API clients read.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from actors import Message, added
from orders.details import Address as Address
from orders.details import Details
from orders.jobs import MailKind
from orders.values import (
    MOST_LINES,
    MOST_UNITS,
    Amount,
    Count,
    Currency,
    Email,
    HoldId,
    Key,
    LineId,
    Metadata,
    Method,
    Name,
    PaymentId,
    PositiveAmount,
    Quantity,
    Rate,
    Reason,
    RefundId,
    ShipmentId,
    Short,
    Time,
)


@dataclass(frozen=True, kw_only=True)
class NewLine:
    """Its tax and discount are for the whole line, and the tax is what is charged after discounts."""

    sku: Short = ""
    name: Name = ""
    quantity: Quantity
    unit_price: Amount
    requires_shipping: bool = True
    discount: Amount = added(0)
    tax: Amount | None = added(None)
    tax_rate: Rate | None = added(None)
    external_id: Short = added("")
    metadata: Metadata = added({})


@dataclass(frozen=True)
class Units:
    id: LineId
    quantity: Quantity


@dataclass(frozen=True)
class NewQuantity:
    """A tax or discount that is given is for the whole line as it will be."""

    id: LineId
    quantity: Count
    discount: Amount | None = added(None)
    tax: Amount | None = added(None)


SomeUnits = Annotated[list[Units], Meta(min_length=1, max_length=MOST_LINES)]


class OrderMessage(Message):
    #: It changes nothing that staff base a decision on, so it does not make an open page stale.
    quiet: ClassVar[bool] = False


class Internal(OrderMessage):
    internal = True


@dataclass(frozen=True, kw_only=True)
class Repaying(OrderMessage):
    """A command that may send money back: through the payment that it names, or else through the newest first."""

    payment: PaymentId | None = added(None)


# Intake


@dataclass(frozen=True, kw_only=True)
class Create(Details, OrderMessage):
    """Take an order in. Its total is the lines plus shipping and tax, less the discount."""

    former_order = ("currency", "lines")

    currency: Currency
    lines: Annotated[list[NewLine], Meta(min_length=1, max_length=MOST_LINES)]
    prices_include_tax: bool = added(False)
    shipping: Amount = 0
    shipping_discount: Amount = added(0)
    shipping_tax: Amount | None = added(None)
    shipping_tax_rate: Rate | None = added(None)
    #: These two are totals. What the lines and the shipping do not claim of them is spread.
    tax: Amount | None = added(None, formerly=0)
    discount: Amount | None = added(None, formerly=0)
    #: It is only checked.
    total: Amount | None = added(None)
    payment_method: Method = "card"
    created_at: Time | None = added(None)


@dataclass(frozen=True)
class RequestPayment(OrderMessage):
    """Reserve the stock and ask the customer to pay. Unpaid at the deadline, the order is cancelled."""

    deadline_at: Time | None = None


@dataclass(frozen=True)
class ExtendDeadline(OrderMessage):
    """Give the customer longer to pay."""

    deadline_at: Time


@dataclass(frozen=True)
class Remind(Internal):
    """The deadline is near."""

    #: The providers have been asked, and know of no payment.
    checked: bool = False


@dataclass(frozen=True)
class PaymentTimeout(Internal):
    """The deadline has passed."""

    reason: ClassVar[str] = "Not paid by the deadline."

    #: What the providers said, once they have been asked.
    finding: Literal["unpaid", "processing", "unreachable"] | None = None


@dataclass(frozen=True)
class Accept(OrderMessage):
    """Reserve the stock and let the order ship before it is paid, as for cash on delivery or an invoice."""


@dataclass(frozen=True)
class Cancel(OrderMessage):
    """Cancel the order, release its stock and refund what was paid."""

    reason: Reason


# Money


@dataclass(frozen=True)
class Pay(OrderMessage):
    """Record that exactly what is due has been paid."""

    amount: Amount
    provider: Short = ""
    payment_id: Short = ""


@dataclass(frozen=True)
class RecordPayment(OrderMessage):
    """Record any amount that has arrived, once per reference. What is not due is refunded."""

    amount: PositiveAmount
    method: Key
    reference: Key
    received_at: Time | None = None


@dataclass(frozen=True)
class CarryIn(Internal):
    """Money that a cancelled order hands to its reorder."""

    amount: int
    reference: str
    provider: str
    reason: str
    #: What the customer has had back already. It counts towards the shop's limit for a second person.
    refunded_before: int = 0


@dataclass(frozen=True)
class CompletePayment(Internal):
    """The price has come down to what has been paid."""


@dataclass(frozen=True)
class VoidPayment(OrderMessage):
    """Strike out a payment that was booked by mistake. No money moves."""

    payment: PaymentId
    reason: Reason


@dataclass(frozen=True)
class WriteOff(OrderMessage):
    """Forgive what is still due, or a part. Beyond a small shortfall it must be a bad debt, on goods that have left."""

    reason: Reason
    amount: PositiveAmount | None = None
    bad_debt: bool = False


@dataclass(frozen=True)
class Refund(Repaying):
    """Refund an amount, or else lines and shipping. Refunded units that have not left no longer ship."""

    reason: Reason
    amount: PositiveAmount | None = None
    lines: SomeUnits | None = None
    shipping: bool = False
    by_hand: Annotated[bool, Meta(description="Staff pay the amount out, and not the provider.")] = False


@dataclass(frozen=True)
class Credit(Repaying):
    """Lower the price by an amount, or else by lines and shipping. What has been paid beyond it is refunded."""

    reason: Reason
    amount: PositiveAmount | None = None
    lines: SomeUnits | None = None
    shipping: bool = False


@dataclass(frozen=True)
class ExplainRefund(OrderMessage):
    """Say what a refund that was made elsewhere was for: goods, goodwill, or a mistake that leaves the money due."""

    refund: RefundId
    purpose: Literal["goods", "goodwill", "mistake"] = "goods"
    lines: SomeUnits | None = None
    shipping: bool = False
    reason: Reason | None = None


@dataclass(frozen=True)
class ApproveRefund(OrderMessage):
    """Let a refund go ahead that waits for approval, and tell the customer."""

    refund: RefundId


@dataclass(frozen=True)
class DeclineRefund(OrderMessage):
    """Turn down a refund that waits for approval. Money for goods that the customer never got stays owed."""

    refund: RefundId
    reason: Reason


@dataclass(frozen=True)
class ConfirmRefund(OrderMessage):
    """Confirm that a refund has been paid out by hand."""

    refund: RefundId
    reference: Short = ""


@dataclass(frozen=True)
class FailRefund(OrderMessage):
    """Record that a refund could not be paid out. The money stays owed to the customer."""

    refund: RefundId
    reason: Reason


@dataclass(frozen=True)
class Reorder(OrderMessage):
    """Place this cancelled order again under a new reference, with the money that has not been paid back."""

    reference: Key


# Parcels


@dataclass(frozen=True)
class Ship(OrderMessage):
    """Send a parcel. Without lines, it holds all that is left."""

    carrier: Short = ""
    tracking_number: Short = ""
    lines: SomeUnits | None = None


@dataclass(frozen=True)
class AddBox(Internal):
    """A label file has one more box for the order, and does not say which units are in it."""

    carrier: Short
    tracking_number: Short


@dataclass(frozen=True)
class CancelRemainder(Repaying):
    """Drop and refund the units that have not left."""

    reason: Reason


@dataclass(frozen=True)
class Deliver(OrderMessage):
    """Record that every parcel has arrived."""


@dataclass(frozen=True)
class DeliverParcel(OrderMessage):
    """Record that one parcel has arrived."""

    shipment: ShipmentId


@dataclass(frozen=True)
class CorrectTracking(OrderMessage):
    """Correct a parcel's tracking number, and its carrier if one is given."""

    shipment: ShipmentId
    tracking_number: Short
    carrier: Short = ""


@dataclass(frozen=True)
class ResendParcel(OrderMessage):
    """Give a parcel up for lost, and send its units again."""

    shipment: ShipmentId
    carrier: Short = ""
    tracking_number: Short = ""


@dataclass(frozen=True)
class RefundParcel(Repaying):
    """Give a parcel up for lost, and refund its units."""

    shipment: ShipmentId


@dataclass(frozen=True)
class ReceiveReturn(Repaying):
    """Take back some lines, a parcel that was refused, or else all that is out."""

    lines: SomeUnits | None = None
    shipment: ShipmentId | None = None
    restock: bool = False
    refund: bool = False
    shipping: Annotated[bool, Meta(description="With `refund`, the shipping is refunded too.")] = added(False)


@dataclass(frozen=True)
class Complete(Internal):
    """Nothing is left to send, or to arrive."""


@dataclass(frozen=True)
class Close(Internal):
    """No unit is with the customer or on its way."""


# Holds and edits


@dataclass(frozen=True)
class Hold(OrderMessage):
    """Stop the order from shipping until this hold is released. Its owner is the sender unless named."""

    reason: Reason
    owner: Short = ""


@dataclass(frozen=True)
class Release(OrderMessage):
    """Release one hold."""

    hold: HoldId


@dataclass(frozen=True)
class Allocate(Internal):
    """Stock that the order may be waiting for has come free."""


@dataclass(frozen=True)
class EditAddress(OrderMessage):
    """Change where the order goes, and whom it is for. A new address replaces the old one whole."""

    shipping_address: Address | None = None
    name: Name | None = None
    email: Email | None = None
    billing_address: Address | None = added(None)


@dataclass(frozen=True)
class EditLines(Repaying):
    """Set the ordered quantities. The difference is refunded, or holds a paid order until it is paid."""

    lines: Annotated[list[NewQuantity], Meta(min_length=1, max_length=MOST_LINES)]
    reason: Reason | None = None


@dataclass(frozen=True)
class AddNote(OrderMessage):
    """Add a note to the timeline."""

    quiet = True

    text: Reason

    @property
    def reason(self) -> str:
        return self.text


@dataclass(frozen=True)
class ResendMail(OrderMessage):
    """Send one of the order's mails again, to the address and with the figures that the order has now."""

    kind: Literal["latest", MailKind] = "latest"


@dataclass(frozen=True)
class Erase(Internal):
    """The customer's details are to go."""

    #: Their names and e-mail addresses, past ones too, to be struck out of whatever else was typed.
    known_by: list[str] = added([])


@dataclass(frozen=True)
class StrikeOut(Internal):
    """Another order's customer is being erased, and this one mentions them."""

    known_by: list[str]


# Stock


@dataclass(frozen=True)
class SetStock(Message):
    """Set the units on hand, after a count. From then on the SKU is tracked."""

    on_hand: Count


@dataclass(frozen=True)
class AdjustStock(Message):
    """Add units, or take them away."""

    delta: Annotated[int, Meta(ge=-MOST_UNITS, le=MOST_UNITS)]
