"""Finds the orders that a report is about, and puts it to them as facts."""

from typing import NamedTuple

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Upper
from django.utils import timezone

from orders import facts
from orders.facts import Verdict
from orders.models import Order, Payment, ProviderAccount, Refund, Shipment, Tracker
from orders.providers.reports import DisputeReport, PaymentReport, RefundReport, Report, ScanReport, Unused
from orders.values import YEARS


class Unsent(NamedTuple):
    """No order needs to hear it, or none can yet."""

    verdict: Verdict
    order_id: int | None = None


#: Facts by order id, or else why there are none.
Route = list[tuple[int, facts.Fact]] | Unsent


def route(account: ProviderAccount, report: Report) -> Route:
    match report:
        case ScanReport():
            return _scan(account, report)
        case RefundReport() | DisputeReport():
            return _reversal(account, report)
        case PaymentReport():
            return _payment(account, report)
        case Unused():
            return Unsent(Verdict("ignored", report.reason), _own(account, report.order_id))


def locked(order_id: int) -> Order:
    """Holds off every command, fact and erasure until the transaction ends."""
    return Order.objects.select_for_update(no_key=True).get(id=order_id)


def payments_with(account: ProviderAccount) -> QuerySet[Payment]:
    """Those with no provider count too, as staff and imports may have given only the id."""
    booked = Payment.objects.filter(order__tenant=account.shop_id, voided=False, reference__gt="")
    return booked.filter(provider__in=(account.provider, ""))


def parcels_numbered(shop: str, number: object) -> QuerySet[Shipment]:
    numbered = Shipment.objects.filter(order__tenant=shop, tracking_number__gt="")
    return numbered.alias(number=Upper("tracking_number")).filter(number=Upper(number))


def _own(account: ProviderAccount, order_id: int | None) -> int | None:
    return order_id if order_id and Order.objects.filter(tenant=account.shop_id, id=order_id).exists() else None


def _holders(account: ProviderAccount, payment: list[str]) -> list[int]:
    """The order that has the payment, after those that it was carried over from."""
    booked = payments_with(account).filter(reference__in=payment)
    return list(booked.order_by("order_id").values_list("order_id", flat=True))


def _payment(account: ProviderAccount, report: PaymentReport) -> Route:
    holders = _holders(account, report.payment) if report.state == "paid" else []
    if not (order := holders[0] if holders else _own(account, report.order_id)):
        missing = f"The shop has no order with id {report.order_id}." if report.order_id else "It names no order."
        return Unsent(Verdict("ignored", missing))
    if report.state == "paid":
        return [(order, facts.PaymentConfirmed(account.provider, report.payment, report.amount, report.currency))]
    if report.state == "declined":
        return [(order, facts.PaymentDeclined())]
    return Unsent(Verdict("ignored", f"{_UNDECIDED[report.state]} {report.detail}".strip()), order)


_UNDECIDED = {
    "open": "The payment has not been made yet.",
    "processing": "The payment is on its way, and counts once it is confirmed.",
    "failed": "The charge failed, which leaves the order as it is.",
    "expired": "A payment page has closed. While the order waits, its link opens another.",
}


def _reversal(account: ProviderAccount, report: RefundReport | DisputeReport) -> Route:
    if not (holders := _holders(account, report.payment)):
        return Unsent(Verdict("kept", "No order has its payment yet."))
    about = account.provider, report.payment, report.amount
    known = Q(reference=report.reference, reference__gt="")
    if isinstance(report, RefundReport):
        known |= Q(token=report.refund_id)
        fact: facts.Fact = facts.RefundReported(*about, report.state, report.reference, report.refund_id, report.detail)
    else:
        fact = facts.DisputeReported(*about, report.state, report.reference)
    owner = Refund.objects.filter(known, order__in=holders).values_list("order_id", flat=True).first()
    return [(owner or holders[-1], fact)]


def _scan(account: ProviderAccount, report: ScanReport) -> Route:
    """Carriers use a number again, so once a parcel has a tracker, only that one speaks for it."""
    if report.status is None:
        return Unsent(Verdict("ignored", "It gives no status that moves a parcel."))
    trackers = Tracker.objects.filter(account=account, reference__gt="")
    own = dict(trackers.filter(reference=report.tracker).values_list("shipment", "tracking_number"))
    parcels = [one for one in Shipment.objects.filter(id__in=own) if one.tracking_number == own[one.id]]
    for one in parcels_numbered(account.shop_id, Value(report.tracking_number)).exclude(id__in=own):
        if not (report.tracker and trackers.filter(shipment=one.id, tracking_number=one.tracking_number).exists()):
            parcels.append(one)
    if not parcels:
        return Unsent(Verdict("kept", "No parcel has this tracking number yet, or another tracker follows it."))
    at = report.at if report.at and report.at.year in YEARS else None
    if at and timezone.is_naive(at):
        at = at.replace(tzinfo=account.shop.zone)
    routed: list[tuple[int, facts.Fact]] = []
    # Several orders can share a parcel.
    for one in [one for one in parcels if one.is_open] or parcels[-1:]:
        about = one.id, one.tracking_number
        if report.status == "delivered":
            routed.append((one.order_id, facts.ParcelDelivered(*about)))
        elif report.status == "failed" or report.status == "returning":
            routed.append((one.order_id, facts.ParcelTroubled(*about, report.status, at)))
        else:
            routed.append((one.order_id, facts.ParcelScanned(*about, report.status, at)))
    return routed
