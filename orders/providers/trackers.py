"""Registers each parcel with the shop's tracking provider, and polls it until it has arrived."""

from django.db import transaction
from django.db.models import QuerySet

from actors import Attempt, Projection, Published, enqueue, folds
from orders import events
from orders.jobs import TrackParcel
from orders.models import Order, ProviderAccount, Shipment, Tracker
from orders.provider_registry import TRACKING_PROVIDERS
from orders.providers import inbox
from orders.providers.base import ProviderRefused, tracking_at
from orders.providers.inbox import Source
from orders.providers.reports import ScanReport, Unused
from orders.providers.watching import next_poll

#: About two months of polls.
_MOST_POLLS = 750


def _accounts(shop: str) -> QuerySet[ProviderAccount]:
    return ProviderAccount.objects.filter(shop=shop, provider__in=TRACKING_PROVIDERS).order_by("-id")


class Tracking(Projection):
    """Reading the feed spares `ship` from looking up whether the shop tracks its parcels."""

    sources = (Order,)
    skips_the_past = True

    def __init__(self, tenant: str) -> None:
        super().__init__(tenant)
        self.parcels: list[tuple[Published, int]] = []

    @folds
    def gather(self, event: events.Shipped | events.ParcelSent | events.TrackingCorrected, at: Published) -> None:
        if event.shipment and event.tracking_number:
            self.parcels.append((at, event.shipment))

    def save(self) -> None:
        if self.parcels and _accounts(self.tenant).exists():
            enqueue([(at.address, at.version, TrackParcel(shipment)) for at, shipment in self.parcels])


@TrackParcel.runner
def register(job: TrackParcel, attempt: Attempt) -> None:
    parcel = Shipment.objects.get(id=job.shipment)
    for each in _accounts(attempt.tenant):
        inbox.apply_kept(each, parcel.order_id)
    parcel.refresh_from_db()
    account = _accounts(attempt.tenant).exclude(api_key="").first()
    this = {"shipment": parcel.id, "tracking_number": parcel.tracking_number}
    if not (account and parcel.is_open and parcel.tracking_number):
        return
    if Tracker.objects.filter(**this).update(poll_at=next_poll(), polls=0, seen=""):
        return
    try:
        report = tracking_at(account).track(parcel.tracking_number, parcel.carrier)
    except ProviderRefused as refusal:
        why = f"Parcel {parcel.tracking_number} cannot be tracked. {refusal}"
        inbox.record(account, Unused(reason=why, order_id=parcel.order_id), Source.CALL)
        return
    values = {"account": account, "order_id": parcel.order_id, "reference": report.tracker, "poll_at": next_poll()}
    _learn(Tracker.objects.get_or_create(**this, defaults=values)[0], report, Source.CALL)


def check(tracker: Tracker) -> None:
    parcel = Shipment.objects.get(id=tracker.shipment)
    if not parcel.is_open or parcel.tracking_number != tracker.tracking_number or tracker.polls > _MOST_POLLS:
        Tracker.objects.filter(id=tracker.id).update(poll_at=None)
    else:
        _learn(tracker, tracking_at(tracker.account).check_tracker(tracker.reference), Source.POLL)


@transaction.atomic
def _learn(tracker: Tracker, report: ScanReport, source: Source) -> None:
    """Only news is stored, or every poll would leave a message."""
    known = Shipment.objects.get(id=tracker.shipment).tracking_status
    if report.status not in (None, tracker.seen, known):
        inbox.record(tracker.account, report, source)
        Tracker.objects.filter(id=tracker.id).update(seen=report.status)
