"""EasyPost's trackers, through its SDK."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

import msgspec
from easypost.easypost_client import EasyPostClient
from easypost.errors.general.easypost_error import EasyPostError
from easypost.errors.general.signature_verification_error import SignatureVerificationError
from easypost.util import validate_webhook
from msgspec import Struct

from orders.providers.base import TIMEOUT, BadSignature, ProviderRefused, ProviderUnavailable, TrackingProvider
from orders.providers.reports import Notice, ParcelStatus, Report, ScanReport, Unused
from orders.values import Key, Short

#: None is ignored, and so is a status that is not listed.
STATUSES: dict[str, ParcelStatus | None] = {
    "unknown": None,
    "pre_transit": "announced",
    "in_transit": "in_transit",
    "out_for_delivery": "out_for_delivery",
    "available_for_pickup": "ready_for_pickup",
    "delivered": "delivered",
    "return_to_sender": "returning",
    "failure": "failed",
    "cancelled": "failed",
    "error": "failed",
}
EVENTS = "tracker.created", "tracker.updated"
PRODUCTION_KEY_PREFIX = "EZAK"


class _Scan(Struct):
    status: str | None = None
    status_detail: str | None = None
    time: Any = msgspec.field(default=None, name="datetime")

    @property
    def meaning(self) -> ParcelStatus | None:
        return "returning" if self.status_detail == "return" else STATUSES.get(self.status or "")

    @property
    def at(self) -> datetime | None:
        """A time only breaks ties, so one that cannot be read must not cost us the status."""
        with suppress(msgspec.ValidationError):
            return msgspec.convert(self.time, datetime)
        return None


class _Tracker(Struct):
    tracking_code: Key
    status: Short
    status_detail: str | None = None
    id: Short = ""
    tracking_details: list[_Scan] | None = None


class _Event(Struct):
    description: Key
    id: Key | None = None
    mode: str | None = None
    result: Any = None


def _scan(data: object) -> ScanReport:
    tracker = msgspec.convert(data, _Tracker)
    scans = [*(tracker.tracking_details or ()), _Scan(tracker.status, tracker.status_detail)]
    status = _outcome([scan.meaning for scan in scans if scan.meaning])
    times = [scan.at for scan in scans if scan.meaning == status and scan.at]
    at = times[-1] if times else None
    return ScanReport(status=status, tracking_number=tracker.tracking_code, tracker=tracker.id, at=at)


def _outcome(journey: list[ParcelStatus]) -> ParcelStatus | None:
    """Where a parcel stands after these scans.

    The newest is not enough. A parcel on its way back is "in transit" again, and "delivered" when it reaches the
    shop, and the webhook about its turning round may be lost or fall between two polls.
    """
    if "returning" in journey:
        return "returning"
    if "failed" in journey and journey[-1] != "delivered":
        return "failed"
    return journey[-1] if journey else None


class EasyPost(TrackingProvider):
    @contextmanager
    def _trackers(self) -> Iterator[Any]:
        options: dict[str, Any] = {"timeout": TIMEOUT}
        if base := self.account.api_base.rstrip("/"):
            options["api_base"] = base if urlsplit(base).path else f"{base}/v2"
        try:
            yield EasyPostClient(self.account.api_key, **options).tracker
        except EasyPostError as error:
            if (status := getattr(error, "http_status", None)) in (400, 404, 422):
                raise ProviderRefused(f"EasyPost says: {error.message}") from None
            raise ProviderUnavailable(f"EasyPost gave {status or 'no answer'}.") from None

    def read(self, body: bytes, headers: Mapping[str, str], secret: str) -> list[Notice]:
        try:
            payload = validate_webhook(body, {"X-Hmac-Signature": headers.get("X-Hmac-Signature")}, secret)
        except (SignatureVerificationError, TypeError):  # The comparison takes only ASCII.
            raise BadSignature from None
        event = msgspec.convert(payload, _Event)
        report: Report = Unused(reason="Orderkeep has no use for this type of event.")
        if event.mode == "test" and self.account.api_key.startswith(PRODUCTION_KEY_PREFIX):
            report = Unused(reason="It comes from EasyPost's test mode, and the shop has a production key.")
        elif event.description in EVENTS:
            report = _scan(event.result)
        return [Notice(event.description, report, event.id, payload)]

    def track(self, tracking_number: str, carrier: str) -> ScanReport:
        # Staff may not spell a carrier as EasyPost does. Without one, it goes by the number.
        if carrier:
            with suppress(ProviderRefused), self._trackers() as trackers:
                return _scan(trackers.create(tracking_code=tracking_number, carrier=carrier).to_dict())
        with self._trackers() as trackers:
            return _scan(trackers.create(tracking_code=tracking_number).to_dict())

    def check_tracker(self, tracker: str) -> ScanReport:
        with self._trackers() as trackers:
            return _scan(trackers.retrieve(tracker).to_dict())
