"""The state of a Stripe account, and what customers, their banks and the dashboard do to it."""

import hmac
import json
import time
from decimal import Decimal
from typing import Any, Literal

from orders.providers.standins.server import Json, Refusal, StandIn

#: While a dispute is in one of these, its payment can be refunded.
_REFUNDABLE = "warning_needs_response", "warning_under_review", "warning_closed", "won"
_UNDECIDED = "needs_response", "under_review"
_CLOSED = "warning_closed", "prevented", "lost", "won"


def under(name: str, values: Json) -> Json:
    """The entries of a nested form value, such as metadata[attempt]."""
    return {key[len(name) + 1 : -1]: value for key, value in values.items() if key.startswith(f"{name}[")}


class StripeAccount(StandIn):
    #: The status that a new refund has.
    refund_status = "succeeded"
    #: The account's API version, which shapes its events.
    api_version = "2025-09-30.clover"

    @property
    def livemode(self) -> bool:
        return "_live_" in self.api_key

    def add(self, kind: str, prefix: str, **values: Any) -> Json:
        return super().add(kind, prefix, livemode=self.livemode, **values)

    def sign(self, body: bytes) -> dict[str, str]:
        now = int(time.time())
        digest = hmac.new(self.webhook_secret.encode(), b"%d.%s" % (now, body), "sha256").hexdigest()
        return {"Stripe-Signature": f"t={now},v1={digest}"}

    def emit(self, type: str, about: Json) -> None:
        shown = json.loads(json.dumps(about))
        if self.api_version < "2022-11-15" and (charge := shown.pop("latest_charge", None)):
            shown["charges"] = {"object": "list", "data": [{"id": charge, "object": "charge"}]}
        self.notify(self.add("event", "evt", type=type, api_version=self.api_version, data={"object": shown}))

    def _change(self, about: Json, event: str, **values: Any) -> Json:
        about.update(values)
        self.emit(event, about)
        return about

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
                self.debit(intent["id"])["session"] = id
            self._change(session, "checkout.session.completed", status="complete")
            return intent

    def new_intent(self, amount: int, currency: str, metadata: Json) -> Json:
        with self.lock:
            values = {"amount": amount, "amount_received": 0, "currency": currency, "metadata": metadata}
            return self.add("payment_intent", "pi", status="processing", client_secret="pi_secret", **values)

    def debit(self, id: str) -> Json:
        """The customer pays by bank debit, which `settle` decides."""
        with self.lock:
            charged = {"status": "processing", "latest_charge": id.replace("pi_", "ch_")}
            return self._change(self.find("payment_intent", id), "payment_intent.processing", **charged)

    def capture(self, id: str, amount: int) -> Json:
        """Take this much of what was authorised. Older API versions report the rest as a refund."""
        with self.lock:
            intent = self.find("payment_intent", id)
            received = {"amount_received": amount, "latest_charge": id.replace("pi_", "ch_")}
            self._change(intent, "payment_intent.succeeded", status="succeeded", **received)
            if (rest := intent["amount"] - amount) and self.api_version < "2025-03-31":
                release = self._reversal("refund", "re", intent, amount=rest, metadata={})
                intent["release"] = self._change(release, "refund.created", status="succeeded")["id"]
                charge = {"id": intent["latest_charge"], "object": "charge", "payment_intent": id}
                charge |= {"amount": intent["amount"], "amount_captured": amount, "amount_refunded": rest}
                listed = {"refunds": {"object": "list", "data": [release]}} if self.api_version < "2022-11-15" else {}
                self.emit("charge.refunded", charge | {"currency": intent["currency"]} | listed)
            return intent

    def convert(self, id: str, currency: str, rate: str) -> None:
        """Adaptive Pricing shows a session in the customer's currency. The SDK reads its rate as a Decimal."""
        with self.lock:
            session = self.find("checkout.session", id)
            source = {"amount_total": session["amount_total"], "source_currency": session["currency"], "fx_rate": rate}
            amount = round(session["amount_total"] * Decimal(rate))
            session.update(currency_conversion=source, currency=currency, amount_total=amount)

    def settle(self, id: str, *, paid: bool = True) -> Json:
        with self.lock:
            intent = self.find("payment_intent", id)
            if paid:
                self.capture(id, intent["amount"])
            else:
                # Each try has a charge of its own, which a debit has had since it began.
                if intent["status"] != "processing" or "latest_charge" not in intent:
                    intent["latest_charge"] = self.add("charge", "ch", payment_intent=id, status="failed")["id"]
                self._change(intent, "payment_intent.payment_failed", status="requires_payment_method")
            if "session" in intent:
                event = f"checkout.session.async_payment_{'succeeded' if paid else 'failed'}"
                session = self.find("checkout.session", intent["session"])
                self._change(session, event, payment_status="paid" if paid else "unpaid")
            return intent

    def refund_in_dashboard(self, payment: str, amount: int) -> Json:
        with self.lock:
            return self.create_refund({"payment_intent": payment, "amount": amount})

    def create_refund(self, values: Json) -> Json:
        intent = self._intent_in(values)
        if any(one.get("withdrawn") for one in self.of(intent["id"], "dispute")):
            raise Refusal(400, "The charge has been disputed, and cannot be refunded.", code="charge_disputed")
        if not 0 < (amount := int(values["amount"])) <= self.kept(intent["id"]):
            raise Refusal(400, "The amount is more than is left of the charge.")
        refund = self._reversal("refund", "re", intent, amount=amount, metadata=under("metadata", values))
        return self._change(refund, "refund.created", status=self.refund_status)

    def move_refund(self, id: str, status: str) -> None:
        with self.lock:
            event = "refund.failed" if status == "failed" else "refund.updated"
            self._change(self.find("refund", id), event, status=status)

    def dispute(self, payment: str, status: str = "needs_response", amount: int | None = None) -> Json:
        """An inquiry starts as `warning_needs_response`."""
        with self.lock:
            intent = self.find("payment_intent", payment)
            dispute = self._reversal("dispute", "dp", intent, amount=amount or self.kept(payment))
            return self._stage(dispute, "charge.dispute.created", status)

    def move_dispute(self, id: str, status: str, case_type: str = "") -> None:
        with self.lock:
            event = "charge.dispute.closed" if status in _CLOSED else "charge.dispute.updated"
            self._stage(self.find("dispute", id), event, status, case_type)

    close_dispute = move_dispute

    def prevent_dispute(self, id: str, how: Literal["block", "resolution", "refund"]) -> None:
        """A resolution gives the cardholder the money: out of the balance, or with `refund` as a refund object."""
        with self.lock:
            dispute = self.find("dispute", id)
            if how == "refund":
                dispute["refund"] = self.refund_in_dashboard(dispute["payment_intent"], dispute["amount"])["id"]
            self.move_dispute(id, "prevented", "block" if how == "block" else "resolution")

    def _stage(self, dispute: Json, event: str, status: str, case_type: str = "") -> Json:
        case_type = case_type or ("inquiry" if status.startswith("warning_") else "chargeback")
        withdrawn = status not in _REFUNDABLE and case_type != "block" and "refund" not in dispute
        moved = dispute.setdefault("balance_transactions", [])
        if change := -dispute["amount"] * withdrawn - sum(one["amount"] for one in moved):
            moved.append({"object": "balance_transaction", "amount": change, "currency": dispute["currency"]})
        details = {"type": "card", "card": {"case_type": case_type}}
        return self._change(dispute, event, status=status, payment_method_details=details, withdrawn=withdrawn)

    # The ledger

    def of(self, payment: str, kind: str) -> list[Json]:
        with self.lock:
            return [one for one in self.objects[kind].values() if one["payment_intent"] == payment]

    def kept(self, payment: str) -> int:
        gone = [one for one in self.of(payment, "refund") if one["status"] not in ("failed", "canceled")]
        decided = [one for one in self.of(payment, "dispute") if one["status"] not in _UNDECIDED]
        gone += [one for one in decided if one.get("withdrawn", one["status"] == "lost")]
        intent = self.find("payment_intent", payment)
        return int(intent["amount_received"] - sum(one["amount"] for one in gone if one["id"] != intent.get("release")))

    def _reversal(self, kind: str, prefix: str, intent: Json, **values: Any) -> Json:
        links = {"payment_intent": intent["id"], "charge": intent["latest_charge"], "currency": intent["currency"]}
        return self.add(kind, prefix, **links, **values)

    def _intent_in(self, values: Json) -> Json:
        return self.find("payment_intent", values.get("payment_intent") or values["charge"].replace("ch_", "pi_"))

    def _open_session(self, id: str) -> Json:
        if (session := self.find("checkout.session", id))["status"] != "open":
            raise Refusal(400, "Only a session that is open can be paid or expired.")
        return session
