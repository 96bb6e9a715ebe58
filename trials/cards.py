"""A third shop, whose customers pay at the Stripe stand-in. Its orders are staged around restores and outages."""

import itertools
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

import httpx

from orders.providers.standins import StripeStandIn
from trials.client import Client, Request
from trials.load import TOTAL, Load, basket
from trials.rig.processes import LOOPBACK, TrialError, poll
from trials.rig.shops import CARD_SHOP

Json = dict[str, Any]


@dataclass
class Staged:
    """What the shop's customers did and saw. Orders are known by their ids."""

    #: Whether each order whose deadline passed in an outage was paid before it.
    paid_in_time: dict[int, bool] = field(default_factory=dict)
    #: The orders that a restore has lost, and the status with which each one's link answered afterwards.
    lost: dict[int, int] = field(default_factory=dict)
    #: The payments for those, made before the restore or after it.
    orphans: list[str] = field(default_factory=list)
    #: Orders taken after a restore, which nobody pays, and whether a reader from before it got their first event.
    heirs: dict[int, bool] = field(default_factory=dict)
    #: What Stripe has paid back, by payment.
    refunded: dict[str, int] = field(default_factory=dict)


class CardShop:
    def __init__(self, load: Load, stripe: StripeStandIn, client: Client) -> None:
        self.load, self.stripe, self.client, self.staged = load, stripe, client, Staged()
        self._numbers = itertools.count(1)

    def stage_outage(self) -> Callable[[], None]:
        """Gives what the customers do once everything is down. That returns when their deadlines have passed."""
        # A deadline must be near, to keep the outage short, and still leave time to get to the checkout and pay.
        for seconds in 6, 20, 60:
            deadline = self.load.now() + timedelta(seconds=seconds)
            by_link, by_own_checkout, unpaid = (self._at_checkout(deadline) for _ in range(3))
            self.staged.paid_in_time |= {order["id"]: False for order in (by_link, by_own_checkout, unpaid)}
            if deadline - self.load.now() > timedelta(seconds=seconds / 2):
                break
        else:
            raise TrialError("The orders for an outage could not be staged in time.")

        def pay_and_wait() -> None:
            self.stripe.pay(by_link["session"])
            self._pay_at_own_checkout(by_own_checkout)
            self.staged.paid_in_time |= {by_link["id"]: True, by_own_checkout["id"]: True}
            time.sleep(max((deadline - self.load.now()).total_seconds(), 0) + 0.5)

        return pay_and_wait

    @contextmanager
    def around_restore(self) -> Iterator[None]:
        """Enter it after the backup, and leave it once the restored installation runs."""
        paid, at_checkout, at_own_checkout = lost = [self._at_checkout() for _ in range(3)]
        self.staged.orphans.append(self.stripe.pay(paid["session"])["id"])
        if not poll(lambda: self.client.read(CARD_SHOP, f"orders/{paid['id']}/")["status"] == "PAID", 120):
            raise TrialError("A card payment was not booked.")
        self.load.stack.drain()
        position = self._events(0)[-1]["position"]
        yield
        heirs = [self._at_checkout()["id"] for _ in lost]
        created = {event["order"] for event in self._events(position) if event["type"] == "order.created"}
        self.staged.heirs |= {id: id in created for id in heirs}
        self.staged.lost |= {order["id"]: self._follow(order).status_code for order in lost}
        self.staged.orphans += [
            self.stripe.pay(at_checkout["session"])["id"],
            self._pay_at_own_checkout(at_own_checkout),
        ]

    def finish(self) -> Staged:
        """Has every payment put to the shop, whatever became of its webhook, and lets what follows from it run."""
        self.load.stack.require("reconcile")
        self.load.stack.drain()
        for id, intent in self.stripe.objects["payment_intent"].items():
            if refunded := intent["amount_received"] - self.stripe.kept(id):
                self.staged.refunded[id] = refunded
        return self.staged

    def _at_checkout(self, deadline: datetime | None = None) -> Json:
        """It has no `session` if the deadline came first."""
        body = {"reference": f"C{next(self._numbers)}", **basket("BOOK", "LAMP")}
        order: Json = self.client.write(Request(CARD_SHOP, "POST", "orders/", body))[1]
        until = {"deadline_at": deadline.isoformat()} if deadline else {}
        status, asked, _ = self.client.write(
            Request(CARD_SHOP, "POST", f"orders/{order['id']}/request_payment/", until)
        )
        if status != 200:
            self.client.write(Request(CARD_SHOP, "POST", f"orders/{order['id']}/cancel/", {"reason": "Too late"}))
            return order
        return order | {"payment_url": asked["payment_url"], "session": self._session(asked)}

    def _session(self, order: Json) -> str:
        return str(self._follow(order).headers.get("Location", "")).rpartition("/")[2]

    def _follow(self, order: Json) -> httpx.Response:
        url = f"http://{LOOPBACK}:{self.load.stack.webs[0].port}{urlsplit(order['payment_url']).path}"

        def answer() -> httpx.Response | None:
            with suppress(httpx.TransportError):
                response = httpx.get(url, trust_env=False, verify=False, timeout=30)
                return response if response.status_code != 503 else None
            return None

        if (response := poll(answer, 120)) is None:
            raise TrialError("A payment link had no answer.")
        return response

    def _pay_at_own_checkout(self, order: Json) -> str:
        return str(self.stripe.settle(self.stripe.new_intent(TOTAL, "eur", order["payment_metadata"])["id"])["id"])

    def _events(self, after: int) -> list[Json]:
        """There are none for a reader who is refused."""
        try:
            page: list[Json] = self.client.read(CARD_SHOP, f"events/?after={after}&limit=1000")["results"]
        except httpx.HTTPStatusError:
            return []
        return page and page + self._events(page[-1]["position"])


@contextmanager
def card_shop(load: Load) -> Iterator[CardShop]:
    key, secret = f"sk_test_{secrets.token_hex(12)}", secrets.token_hex(12)
    webhooks = f"http://{LOOPBACK}:{load.stack.webs[0].port}/webhooks/stripe/{CARD_SHOP}/"
    with StripeStandIn(key, secret, webhooks) as stripe, closing(Client(load.stack, load.notes, "cards")) as client:
        stripe.run_by_itself()
        settings = f'[stripe]\napi_key = "{key}"\nwebhook_secret = "{secret}"\napi_base = "{stripe.url}"\n'
        load.stack.open_shops({CARD_SHOP: settings})
        yield CardShop(load, stripe, client)
