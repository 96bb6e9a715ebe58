"""The store's webhooks. They are queued, carry the order as it is when they are sent, and are never retried."""

import base64
import hashlib
import hmac
import html
import json
import time
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from orders.providers.standins.server import Json, StandIn

_TOLERATED_FAILURES = 6


class Hooks(StandIn):
    def __init__(self, *values: Any, **options: Any) -> None:
        super().__init__(*values, **options)
        #: When each delivery is due, by webhook, order and copy. Changes that wait together merge.
        self.queued: dict[tuple[int, int, int], float] = {}
        self.pings: list[Json] = []
        # As if the merchant had added them by hand.
        for event in ("created", "updated", "deleted", "restored") if self.webhook_url else ():
            self.add_webhook(f"order.{event}", self.webhook_url, self.webhook_secret)

    @abstractmethod
    def payload(self, topic: str, order: int) -> Json: ...

    def next_id(self, kind: str) -> int:
        counter = self.objects["counter"].setdefault(kind, {"last": 0})
        counter["last"] += 1
        return int(counter["last"])

    def add_webhook(self, topic: str, url: str, secret: str, name: str = "") -> Json:
        id = self.next_id("webhook")
        hook = {"id": id, "name": name, "status": "active", "topic": topic, "delivery_url": url}
        self.objects["webhook"][str(id)] = hook | {"secret": secret, "failures": 0}
        return self.objects["webhook"][str(id)]

    def announce(self, topic: str, order: int) -> None:
        for hook in self.objects["webhook"].values():
            if hook["topic"] == topic and hook["status"] == "active":
                for copy in range(0 if self._happens("drop") else 1 + self._happens("duplicate")):
                    due = time.time() + self.dice.uniform(0, self.faults.delay)
                    self.queued.setdefault((hook["id"], order, copy), due)

    def sign(self, body: bytes, secret: str = "") -> dict[str, str]:
        digest = hmac.digest(html.unescape(secret or self.webhook_secret).encode(), body, "sha256")
        return {"X-WC-Webhook-Signature": base64.b64encode(digest).decode()}

    def tick(self) -> None:
        self._send_due(self._post)

    def deliver(self, post: Callable[[bytes, dict[str, str]], bool]) -> None:
        self._send_due(lambda body, headers, url: post(body, headers))

    def _send_due(self, post: Callable[[bytes, dict[str, str], str], bool]) -> None:
        with self.lock:
            now = time.time()
            due = sorted((key for key, at in self.queued.items() if at <= now), key=self.queued.__getitem__)
            for key in due:
                del self.queued[key]
            pings, self.pings = self.pings, []
        for new in pings:
            form = {"Content-Type": "application/x-www-form-urlencoded"}
            post(f"webhook_id={new['id']}".encode(), form, new["delivery_url"])
        for hook_id, order, _ in due:
            with self.lock:
                hook = self.objects["webhook"].get(str(hook_id))
                if not hook or hook["status"] != "active":
                    continue
                body = json.dumps(self.payload(hook["topic"], order)).encode()
            if post(body, self._headers(hook, body), hook["delivery_url"]):
                hook["failures"] = 0
            elif hook["failures"] < _TOLERATED_FAILURES:
                hook["failures"] += 1
            else:
                hook["status"] = "disabled"

    def _headers(self, hook: Json, body: bytes) -> dict[str, str]:
        resource, event = hook["topic"].split(".")
        return self.sign(body, hook["secret"]) | {
            "Content-Type": "application/json",
            "X-WC-Webhook-Source": f"{self.url}/",
            "X-WC-Webhook-Topic": hook["topic"],
            "X-WC-Webhook-Resource": resource,
            "X-WC-Webhook-Event": event,
            "X-WC-Webhook-ID": str(hook["id"]),
            # All that one webhook sends within a second shares this.
            "X-WC-Webhook-Delivery-ID": hashlib.sha256(f"{hook['id']} {int(time.time())}".encode()).hexdigest()[:32],
        }
