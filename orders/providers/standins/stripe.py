"""Stripe's checkout sessions, payment intents, refunds, disputes and events, with a page to pay on."""

import hmac
import json
import time
from typing import Any

from django.template.loader import render_to_string

from orders import money
from orders.providers.standins.server import Answer, Json, Refusal, StandIn
from orders.providers.stripe_objects import from_stripe

#: The ids of Stripe's own test cards and accounts. Any other payment method succeeds.
DECLINED, DELAYED = "pm_card_chargeDeclined", "pm_usBankAccount_processing"


def _under(name: str, values: Json) -> Json:
    """The entries of a nested form value, such as metadata[order_id]."""
    return {key[len(name) + 1 : -1]: value for key, value in values.items() if key.startswith(f"{name}[")}


class StripeStandIn(StandIn):
    routes = {
        "POST /v1/checkout/sessions": "create_session",
        r"GET /v1/checkout/sessions/(\w+)": "get_session",
        r"POST /v1/checkout/sessions/(\w+)/expire": "expire",
        "POST /v1/payment_intents": "create_intent",
        "POST /v1/refunds": "create_refund",
        "GET /v1/(payment_intent|refund|event)s": "listing",
        r"GET /pay/(\w+)": "page",
        r"POST /pay/(\w+)": "submit",
    }
    #: The status that a new refund has.
    refund_status = "succeeded"

    def sign(self, body: bytes) -> dict[str, str]:
        now = int(time.time())
        digest = hmac.new(self.webhook_secret.encode(), b"%d.%s" % (now, body), "sha256").hexdigest()
        return {"Stripe-Signature": f"t={now},v1={digest}"}

    def emit(self, type: str, about: Json) -> None:
        self.notify(self.add("event", "evt", type=type, data={"object": json.loads(json.dumps(about))}))

    def _change(self, about: Json, event: str, **values: Any) -> Json:
        about.update(values)
        self.emit(event, about)
        return about

    # The API

    def create_session(self, values: Json) -> Json:
        expires_at = int(values["expires_at"])
        if not 30 * 60 <= expires_at - time.time() <= 24 * 3600:
            raise Refusal(400, "`expires_at` must be from 30 minutes to 24 hours ahead.")
        session = self.add(
            "checkout.session",
            "cs",
            mode=values["mode"],
            status="open",
            payment_status="unpaid",
            payment_intent=None,
            amount_total=int(values["line_items[0][price_data][unit_amount]"]) * int(values["line_items[0][quantity]"]),
            currency=values["line_items[0][price_data][currency]"],
            description=values["line_items[0][price_data][product_data][name]"],
            metadata=_under("metadata", values),
            intent_metadata=_under("payment_intent_data[metadata]", values),
            success_url=values["success_url"],
            expires_at=expires_at,
        )
        session["url"] = f"{self.url}/pay/{session['id']}"
        return session

    def get_session(self, id: str, values: Json) -> Json:
        session = self.find("checkout.session", id)
        if session["status"] == "open" and session["expires_at"] < time.time():
            self.expire(id, {})
        if "payment_intent" in _under("expand", values).values() and session["payment_intent"]:
            return session | {"payment_intent": self.find("payment_intent", session["payment_intent"])}
        return session

    def expire(self, id: str, values: Json) -> Json:
        return self._change(self._open_session(id), "checkout.session.expired", status="expired")

    def create_intent(self, values: Json) -> Json:
        intent = self.new_intent(int(values["amount"]), values["currency"], _under("metadata", values))
        intent["customer"] = values["customer"]
        if values["payment_method"] == DECLINED:
            self.settle(intent["id"], paid=False)
            raise Refusal(402, "Your card was declined.", "card_error")
        return intent if values["payment_method"] == DELAYED else self.settle(intent["id"])

    def create_refund(self, values: Json) -> Json:
        intent = self._intent_in(values)
        if any(one["status"] != "won" for one in self.of(intent["id"], "dispute")):
            raise Refusal(400, "The charge has been disputed, and cannot be refunded.")
        if not 0 < (amount := int(values["amount"])) <= self.kept(intent["id"]):
            raise Refusal(400, "The amount is more than is left of the charge.")
        refund = self._reversal("refund", "re", intent, amount=amount, metadata=_under("metadata", values))
        return self._change(refund, "refund.created", status=self.refund_status)

    def listing(self, kind: str, values: Json) -> Json:
        found = self.of(self._intent_in(values)["id"], kind) if kind == "refund" else self.objects[kind].values()
        types, since = _under("types", values).values(), int(values.get("created[gte]", 0))
        newest = [
            one
            for one in reversed(list(found))
            if one["created"] >= since
            and one.get("customer") == values.get("customer")
            and (not types or one["type"] in types)
        ]
        if after := values.get("starting_after"):
            newest = newest[[one["id"] for one in newest].index(after) + 1 :]
        limit = int(values.get("limit", 10))
        return {"object": "list", "url": f"/v1/{kind}s", "data": newest[:limit], "has_more": len(newest) > limit}

    # The customer's page

    def page(self, id: str, values: Json) -> Answer:
        session = self.get_session(id, {})
        amount = money.show(from_stripe(session["amount_total"], session["currency"]), session["currency"].upper())
        context = {"session": session, "amount": amount, "declined": "declined" in values}
        return Answer(200, render_to_string("orders/pay/stand_in.html", context))

    def submit(self, id: str, values: Json) -> Answer:
        session = self.get_session(id, {})
        if session["status"] != "open":
            return Answer(303, f"/pay/{id}")
        self.pay(id, values["outcome"])
        return Answer(303, f"/pay/{id}?declined=1" if session["status"] == "open" else session["success_url"])

    # What customers, their banks and the dashboard do

    def pay(self, id: str, outcome: str = "paid") -> Json:
        """`paid`, `declined` for one try that fails, or `delayed` for a debit that `settle` decides."""
        with self.lock:
            session = self._open_session(id)
            if not session["payment_intent"]:
                about = session["amount_total"], session["currency"], session["intent_metadata"]
                session["payment_intent"] = self.new_intent(*about)["id"]
            intent = self.find("payment_intent", session["payment_intent"])
            if outcome == "declined":
                return self.settle(intent["id"], paid=False)
            if outcome == "paid":
                self.settle(intent["id"])
                session["payment_status"] = "paid"
            else:
                intent.update(status="processing", session=id)
            self._change(session, "checkout.session.completed", status="complete")
            return intent

    def new_intent(self, amount: int, currency: str, metadata: Json) -> Json:
        with self.lock:
            values = {"amount": amount, "amount_received": 0, "currency": currency, "metadata": metadata}
            return self.add("payment_intent", "pi", status="processing", client_secret="pi_secret", **values)

    def settle(self, id: str, *, paid: bool = True) -> Json:
        with self.lock:
            intent = self.find("payment_intent", id)
            if paid:
                received = {"amount_received": intent["amount"], "latest_charge": id.replace("pi_", "ch_")}
                self._change(intent, "payment_intent.succeeded", status="succeeded", **received)
            else:
                self._change(intent, "payment_intent.payment_failed", status="requires_payment_method")
            if "session" in intent:
                event = f"checkout.session.async_payment_{'succeeded' if paid else 'failed'}"
                session = self.find("checkout.session", intent["session"])
                self._change(session, event, payment_status="paid" if paid else "unpaid")
            return intent

    def refund_in_dashboard(self, payment: str, amount: int) -> Json:
        with self.lock:
            return self.create_refund({"payment_intent": payment, "amount": amount})

    def move_refund(self, id: str, status: str) -> None:
        with self.lock:
            event = "refund.failed" if status == "failed" else "refund.updated"
            self._change(self.find("refund", id), event, status=status)

    def dispute(self, payment: str) -> Json:
        with self.lock:
            dispute = self._reversal("dispute", "dp", self.find("payment_intent", payment), amount=self.kept(payment))
            return self._change(dispute, "charge.dispute.created", status="needs_response")

    def close_dispute(self, id: str, status: str) -> None:
        with self.lock:
            self._change(self.find("dispute", id), "charge.dispute.closed", status=status)

    # The ledger

    def of(self, payment: str, kind: str) -> list[Json]:
        with self.lock:
            return [one for one in self.objects[kind].values() if one["payment_intent"] == payment]

    def kept(self, payment: str) -> int:
        gone = [one for one in self.of(payment, "refund") if one["status"] not in ("failed", "canceled")]
        gone += [one for one in self.of(payment, "dispute") if one["status"] == "lost"]
        return int(self.find("payment_intent", payment)["amount_received"] - sum(one["amount"] for one in gone))

    def _reversal(self, kind: str, prefix: str, intent: Json, **values: Any) -> Json:
        links = {"payment_intent": intent["id"], "charge": intent["latest_charge"], "currency": intent["currency"]}
        return self.add(kind, prefix, **links, **values)

    def _intent_in(self, values: Json) -> Json:
        return self.find("payment_intent", values.get("payment_intent") or values["charge"].replace("ch_", "pi_"))

    def _open_session(self, id: str) -> Json:
        if (session := self.find("checkout.session", id))["status"] != "open":
            raise Refusal(400, "Only a session that is open can be paid or expired.")
        return session
