"""Finds the orders that a report is about, and puts it to them as facts."""

from operator import attrgetter
from typing import NamedTuple

from django.db import OperationalError, connection, transaction
from django.db.models import F, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Upper
from django.utils import timezone
from psycopg.errors import LockNotAvailable

from actors import AnyOf, ConcurrentUpdate, Prepared
from orders import facts, money
from orders.facts import Verdict
from orders.models import Order, Payment, ProviderAccount, Shipment, Tracker
from orders.providers import echoes, evidence, heard, shares, unmatched
from orders.providers.heard import MoneyReport
from orders.providers.reports import DisputeReport, PaymentReport, RefundReport, Report, ScanReport, Unused
from orders.values import YEARS


class Unsent(NamedTuple):
    """No order needs to hear it, or none can yet."""

    verdict: Verdict
    order_id: int | None = None


#: Facts by order id.
Routed = list[tuple[int, facts.Fact]]
Route = Routed | Unsent


def route(account: ProviderAccount, report: Report) -> Route:
    match report:
        case ScanReport():
            return _scan(account, report)
        case RefundReport() | DisputeReport():
            return _reversal(account, report)
        case PaymentReport():
            return _payment(account, report)
        case Unused():
            return Unsent(Verdict("ignored", report.reason), _shown_on(account, report))


def locked(order_id: int) -> Order:
    """Holds off every command, fact and erasure until the transaction ends."""
    for order in _if_free(order_id):
        return order
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            # A customer or a provider is waiting for the answer. The limit stays until the transaction ends.
            cursor.execute("set local lock_timeout = '5s'")
            return Order.objects.select_for_update(no_key=True).get(id=order_id)
    except OperationalError as error:
        if isinstance(error.__cause__, LockNotAvailable):
            raise ConcurrentUpdate("The order stayed locked for five seconds.") from error
        raise


@Prepared
def _if_free(order_id: int) -> QuerySet[Order]:
    return Order.objects.select_for_update(no_key=True, skip_locked=True).filter(id=order_id)


def payments_with(account: ProviderAccount) -> QuerySet[Payment]:
    return _payments_with(account.shop_id, account.provider)


def _payments_with(shop: str, provider: str) -> QuerySet[Payment]:
    """Those with no provider count too, as staff and imports may have given only the id."""
    # Not a join, which a plan could begin from all of the shop's orders.
    shop_of_order = Subquery(Order.objects.filter(id=OuterRef("order")).values("tenant"))
    booked = Payment.objects.alias(shop=shop_of_order).filter(shop=shop, voided=False, reference__gt="")
    return booked.filter(provider__in=(provider, ""))


def parcels_numbered(shop: str, number: object) -> QuerySet[Shipment]:
    numbered = Shipment.objects.filter(order__tenant=shop, tracking_number__gt="")
    return numbered.alias(number=Upper("tracking_number")).filter(number=Upper(number))


def _shown_on(account: ProviderAccount, report: Unused) -> int | None:
    """It changes nothing, so an id is enough to put it on an order's timeline."""
    if report.order_id and Order.objects.filter(tenant=account.shop_id, id=report.order_id).exists():
        return report.order_id
    return evidence.order_in(account, report)


def _booked(account: ProviderAccount, payment: list[str]) -> list[Payment]:
    """On the order that has the payment, after those that it was carried over from."""
    return sorted(_payments_named(account.shop_id, account.provider, payment), key=attrgetter("order_id"))


@Prepared
def _payments_named(shop: str, provider: str, references: list[str]) -> QuerySet[Payment]:
    return _payments_with(shop, provider).filter(AnyOf(F("reference"), references))


def _payment(account: ProviderAccount, report: PaymentReport) -> Route:
    if report.state == "paid":
        return _paid(account, report)
    if not (order := evidence.order_in(account, report)):
        return _NOT_OURS
    if report.state == "declined":
        return [(order, facts.PaymentDeclined())]
    return Unsent(Verdict("ignored", f"{_UNDECIDED[report.state]} {report.detail}".strip()), order)


_NOT_OURS = Unsent(Verdict("ignored", "Nothing ties it to an order of this shop, so it is left alone."))
_UNDECIDED = {
    "open": "The payment has not been made yet.",
    "processing": "The payment is on its way, and counts once it is confirmed. The deadline waits for it.",
    "try_failed": "One attempt to pay failed, and the customer may try again.",
    "failed": "The charge failed, which leaves the order as it is.",
    "expired": "A payment page has closed. While the order waits, its link opens another.",
}


def _paid(account: ProviderAccount, report: PaymentReport) -> Route:
    ids = heard.all_ids(account, report.payment) if report.missing_id else report.payment
    confirmed = facts.PaymentConfirmed(account.provider, ids, report.amount, report.currency)
    if booked := _booked(account, ids):
        return [(booked[0].order_id, confirmed), *(_late_releases(account, ids, booked) if report.capture else ())]
    if not (order_id := evidence.order_in(account, report)):
        return _NOT_OURS
    # Locked before its payments are read, or a `pay` at this moment could book the same money under its other id.
    order = locked(order_id)
    if report.currency != order.currency:
        unmatched.queue(account, report, order)
        why = f"It is {money.show(report.amount, report.currency)}, and the order is in {order.currency}."
        return Unsent(Verdict("ignored", f"{why} It waits for staff among the unmatched payments."), order_id)
    if order.paid and report.missing_id and ids == report.payment:
        linked = payments_with(account).filter(order=order_id, confirmed=False).values_list("reference", flat=True)
        if other := next((reference for reference in linked if reference.startswith(report.missing_id)), None):
            return Unsent(
                Verdict("kept", f"It may be payment {other}. The provider's next report will tell."), order_id
            )
    return [(order_id, confirmed)]


def _late_releases(account: ProviderAccount, ids: list[str], booked: list[Payment]) -> Routed:
    """A release that came before the news of its capture has been booked as a refund, and must be taken out again."""
    story = heard.about(account, ids)
    refunds = [one for one in story if isinstance(one, RefundReport)]
    releases = [one for one in refunds if echoes.releases_authorisation(one, booked[0].amount, story)]
    return _to_owners(account, releases[0], booked, story) if releases else []


def _reversal(account: ProviderAccount, report: RefundReport | DisputeReport) -> Route:
    if not (booked := _booked(account, report.payment)):
        return Unsent(Verdict("kept", "No order has its payment yet."))
    for payment in booked:
        locked(payment.order_id)
    return _to_owners(account, report, booked, heard.about(account, report.payment))


def _to_owners(
    account: ProviderAccount, report: RefundReport | DisputeReport, booked: list[Payment], story: list[MoneyReport]
) -> Routed:
    same_as = echoes.same_money_as(report, story)

    def fact(amount: int) -> facts.Fact:
        about = account.provider, report.payment, amount
        if isinstance(report, DisputeReport):
            return facts.DisputeReported(*about, report.state, report.reference, same_as)
        released = echoes.releases_authorisation(report, booked[0].amount, story)
        state: facts.RefundState = "released" if released else report.state
        return facts.RefundReported(*about, state, report.reference, report.refund_id, report.detail, same_as)

    return [(id, fact(amount)) for id, amount in sorted(shares.of(report, same_as, booked).items())]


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
    routed: Routed = []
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
