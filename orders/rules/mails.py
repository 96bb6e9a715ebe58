"""Which mail a customer is sent."""

from actors import Effects, sender
from orders import events
from orders.jobs import PAYMENT_REQUESTS, MailKind, SendMail
from orders.models.channels import channels_we_mail_for, sender_for
from orders.models.parts import Refund
from orders.models.record import OrderRecord as Order
from orders.models.returns import Return
from orders.refusals import NothingToMail
from orders.status import AWAITING_PAYMENT, CANCELLED, UNPAID


def send(
    order: Order,
    kind: MailKind,
    *,
    shipment: int | None = None,
    amount: int | None = None,
    return_id: int | None = None,
    fee: int = 0,
) -> Effects:
    """Mail the customer, if they gave an address."""
    if order.channel and _is_the_stores(order, kind):
        return []
    mail = SendMail(kind, shipment, amount, return_id=return_id, fee=fee)
    return [mail] if Order.customers.columns(order)[0].email else []


def _is_the_stores(order: Order, kind: MailKind) -> bool:
    """A store asks for its money and tells of its own changes, whoever tells of ours."""
    if kind in PAYMENT_REQUESTS or sender() == sender_for(order.channel):
        return True
    known_there = kind in ("paid", "shipped", "cancelled", "refund")
    return known_there and order.channel not in channels_we_mail_for(order.tenant)


def ask_for_the_rest(order: Order, was_due: int, effects: Effects) -> Effects:
    """A customer who has paid too little thinks that they are done, and would lose the order at its deadline."""
    short = order.status == AWAITING_PAYMENT and 0 < order.due < was_due
    paid = short and any(isinstance(effect, events.PaymentRecorded) for effect in effects)
    return send(order, "payment_request") if paid else []


def still_true(order: Order) -> dict[MailKind, list[SendMail]]:
    """The mail that could be sent again without misleading the customer, in the order of an order's life."""
    mails: dict[MailKind, list[SendMail]] = {}
    if order.kept and not order.due and order.status not in (*UNPAID, CANCELLED):
        mails["paid"] = [SendMail("paid", again=True)]
    if parcels := order.open_parcels or [one for one in order.shipments if one.delivered_at][-1:]:
        mails["shipped"] = [SendMail("shipped", shipment=parcel.id, again=True) for parcel in parcels]
    for one in order.returns:
        if one.status in (Return.Status.APPROVED, Return.Status.DECLINED):
            kind: MailKind = "return_approved" if one.is_open else "return_declined"
            mails[kind] = [SendMail(kind, again=True, return_id=one.id)]
    if order.status == CANCELLED:
        mails["cancelled"] = [SendMail("cancelled", again=True)]
    going_back = Refund.Status.REQUESTED, Refund.Status.SUCCEEDED
    told = [one for one in order.refunds if not (one.chargeback or one.awaits_approval)]
    if refunds := [one for one in told if one.status in going_back]:
        # A refund through several payments is several rows of one moment, and was one mail.
        amount = sum(one.amount for one in refunds if one.requested_at == refunds[-1].requested_at)
        mails["refund"] = [SendMail("refund", amount=amount, again=True)]
    if order.status == AWAITING_PAYMENT and not order.channel:
        mails["reminder"] = [SendMail("reminder", again=True)]
        mails["payment_request"] = [SendMail("payment_request", again=True)]
    return mails


def resend(order: Order, wanted: str) -> Effects:
    mails = still_true(order)
    kind = next((kind for kind in reversed(mails) if wanted in (kind, "latest")), None)
    if kind is None:
        others = ", ".join(kind.replace("_", " ") for kind in mails) or "none"
        raise NothingToMail(f"That mail does not fit the order as it stands. Those that do: {others}.")
    if order.shop.mail_settings.filter(kind=kind, enabled=False).exists():
        raise NothingToMail(f"The shop has turned off its {kind.replace('_', ' ')} mail.")
    return [events.MailResent(kind), *mails[kind]]
