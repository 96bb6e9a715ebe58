"""EasyPost's trackers. Its seven test codes have their status at once. Other parcels travel scan by scan."""

import hmac
import secrets
import time
from datetime import UTC, datetime

from orders.providers.standins.server import Json, Refusal, StandIn

_JOURNEY = ["pre_transit", "in_transit", "out_for_delivery", "delivered"]
#: By how the number starts. A parcel that is sent back is scanned on its way, and is "delivered" to the sender.
_OTHER_JOURNEYS = {
    "EZ2": _JOURNEY[:2],
    "EZ5": [*_JOURNEY[:2], "return_to_sender", *_JOURNEY[1:]],
    "EZ6": [*_JOURNEY[:2], "failure"],
}
_TEST_CODES = {
    "EZ1000000001": _JOURNEY[:1],
    "EZ2000000002": _JOURNEY[:2],
    "EZ3000000003": _JOURNEY[:3],
    "EZ4000000004": _JOURNEY,
    "EZ5000000005": [*_JOURNEY[:2], "return_to_sender"],
    "EZ6000000006": [*_JOURNEY[:2], "failure"],
    "EZ7000000007": ["unknown"],
}
_DETAILS = {"pre_transit": "label_created", "delivered": "arrived_at_destination", "return_to_sender": "return"}


class EasyPostStandIn(StandIn):
    routes = {"POST /v2/trackers": "create_tracker", r"GET /v2/trackers/(\w+)": "get_tracker"}
    #: Seconds between two scans, when it runs by itself.
    pace = 4.0

    def sign(self, body: bytes) -> dict[str, str]:
        digest = hmac.new(self.webhook_secret.encode(), body, "sha256").hexdigest()
        return {"X-Hmac-Signature": f"hmac-sha256-hex={digest}"}

    def create_tracker(self, values: Json) -> Json:
        code, carrier = values["tracker"]["tracking_code"], values["tracker"].get("carrier", "USPS")
        if " " in carrier or len(code) < 2:
            raise Refusal(422, "The carrier or the tracking code is not known.")
        return self.tracker_for(code, carrier)

    def get_tracker(self, id: str, values: Json) -> Json:
        return self.find("Tracker", id)

    def tracker_for(self, code: str, carrier: str = "USPS") -> Json:
        with self.lock:
            for tracker in self.objects["Tracker"].values():
                if tracker["tracking_code"] == code:
                    return tracker
            tracker = self.add("Tracker", "trk", tracking_code=code, carrier=carrier, tracking_details=[])
            for status in _TEST_CODES.get(code, _JOURNEY[:1]):
                self._record(tracker, status)
            self._announce(tracker, "tracker.created")
            return tracker

    def scan(self, code: str, status: str, detail: str | None = None) -> None:
        with self.lock:
            self._record(tracker := self.tracker_for(code), status, detail)
            self._announce(tracker, "tracker.updated")

    def tick(self) -> None:
        with self.lock:
            for tracker in self.objects["Tracker"].values():
                code = tracker["tracking_code"]
                ahead = _OTHER_JOURNEYS.get(code[:3], _JOURNEY)[len(tracker["tracking_details"]) :]
                if ahead and code not in _TEST_CODES and time.time() - tracker["scanned"] > self.pace:
                    self.scan(code, ahead[0])
        super().tick()

    def _record(self, tracker: Json, status: str, detail: str | None = None) -> None:
        scan = {"status": status, "status_detail": detail or _DETAILS.get(status, "unknown")}
        tracker.update(scan, scanned=time.time(), signed_by="A Neighbour" if status == "delivered" else None)
        tracker["tracking_details"].append(scan | {"datetime": datetime.now(UTC).isoformat()})

    def _announce(self, tracker: Json, description: str) -> None:
        mode = "production" if self.api_key.startswith("EZAK") else "test"
        event = {"id": f"evt_{secrets.token_hex(12)}", "object": "Event", "mode": mode, "description": description}
        self.notify(event | {"result": tracker})
