"""EasyPost's trackers. A parcel's journey depends on how its number starts, as with EasyPost's own test codes."""

import hmac
import secrets
import time
from datetime import UTC, datetime

from orders.providers.standins.server import Json, Refusal, StandIn

_JOURNEY = ["pre_transit", "in_transit", "out_for_delivery", "delivered"]
_OTHER_JOURNEYS = {
    "EZ2": _JOURNEY[:2],
    "EZ5": [*_JOURNEY[:2], "return_to_sender"],
    "EZ6": [*_JOURNEY[:2], "failure"],
}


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
            return self._scan(tracker, "pre_transit", "tracker.created")

    def scan(self, code: str, status: str) -> None:
        with self.lock:
            self._scan(self.tracker_for(code), status)

    def tick(self) -> None:
        with self.lock:
            for tracker in self.objects["Tracker"].values():
                ahead = _OTHER_JOURNEYS.get(tracker["tracking_code"][:3], _JOURNEY)[len(tracker["tracking_details"]) :]
                if ahead and time.time() - tracker["scanned"] > self.pace:
                    self._scan(tracker, ahead[0])
        super().tick()

    def _scan(self, tracker: Json, status: str, event: str = "tracker.updated") -> Json:
        tracker.update(status=status, scanned=time.time(), signed_by="A Neighbour" if status == "delivered" else None)
        tracker["tracking_details"].append({"status": status, "datetime": datetime.now(UTC).isoformat()})
        self.notify({"id": f"evt_{secrets.token_hex(12)}", "object": "Event", "description": event, "result": tracker})
        return tracker
