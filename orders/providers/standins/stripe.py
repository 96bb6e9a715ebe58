"""Stripe's API for checkout sessions, payment intents, refunds and events, with a page to pay on."""

import time

from django.template.loader import render_to_string

from orders import money, stripe_amounts
from orders.providers.standins.server import Answer, Json, Refusal
from orders.providers.standins.stripe_account import StripeAccount, under
from orders.stripe_amounts import from_stripe

#: The ids of Stripe's own test cards and accounts. Any other payment method succeeds.
DECLINED, DELAYED = "pm_card_chargeDeclined", "pm_usBankAccount_processing"
#: This one pays, and is disputed at once.
DISPUTED = "pm_card_createDispute"


class StripeStandIn(StripeAccount):
    routes = {
        "POST /v1/checkout/sessions": "create_session",
        r"GET /v1/checkout/sessions/(\w+)": "get_session",
        r"POST /v1/checkout/sessions/(\w+)/expire": "expire",
        "POST /v1/payment_intents": "create_intent",
        r"GET /v1/payment_intents/(\w+)": "get_intent",
        r"POST /v1/payment_intents/(\w+)/capture": "capture_intent",
        "POST /v1/customers": "create_customer",
        r"POST /v1/payment_methods/(\w+)/attach": "attach",
        "POST /v1/refunds": "create_refund",
        "GET /v1/(payment_intent|refund|event)s": "listing",
        r"GET /pay/(\w+)": "page",
        r"POST /pay/(\w+)": "submit",
    }
    #: The least charge by currency, in Stripe's units. A real account has one in every currency.
    minimums = stripe_amounts.MINIMUMS

    def create_session(self, values: Json) -> Json:
        expires_at = int(values["expires_at"])
        if not 30 * 60 <= expires_at - time.time() <= 24 * 3600:
            raise Refusal(400, "`expires_at` must be from 30 minutes to 24 hours ahead.")
        amount = int(values["line_items[0][price_data][unit_amount]"]) * int(values["line_items[0][quantity]"])
        self._check_amount(amount, values["line_items[0][price_data][currency]"])
        session = self.add(
            "checkout.session",
            "cs",
            mode=values["mode"],
            status="open",
            payment_status="unpaid",
            payment_intent=None,
            amount_total=amount,
            currency=values["line_items[0][price_data][currency]"],
            description=values["line_items[0][price_data][product_data][name]"],
            metadata=under("metadata", values),
            intent_metadata=under("payment_intent_data[metadata]", values),
            success_url=values["success_url"],
            expires_at=expires_at,
        )
        session["url"] = f"{self.url}/pay/{session['id']}"
        return session

    def get_session(self, id: str, values: Json) -> Json:
        session = self.find("checkout.session", id)
        if session["status"] == "open" and session["expires_at"] < time.time():
            self.expire(id, {})
        if "payment_intent" in under("expand", values).values() and session["payment_intent"]:
            return session | {"payment_intent": self.find("payment_intent", session["payment_intent"])}
        return session

    def expire(self, id: str, values: Json) -> Json:
        return self._change(self._open_session(id), "checkout.session.expired", status="expired")

    def create_intent(self, values: Json) -> Json:
        self._check_amount(int(values["amount"]), values["currency"])
        intent = self.new_intent(int(values["amount"]), values["currency"], under("metadata", values))
        intent["customer"] = values.get("customer")
        if values["payment_method"] == DECLINED:
            self.settle(intent["id"], paid=False)
            raise Refusal(402, "Your card was declined.", "card_error")
        if values["payment_method"] == DELAYED:
            return self.debit(intent["id"])
        if values.get("capture_method") == "manual":
            return self._change(intent, "payment_intent.amount_capturable_updated", status="requires_capture")
        self.settle(intent["id"])
        if values["payment_method"] == DISPUTED:
            self.dispute(intent["id"])
        return intent

    def get_intent(self, id: str, values: Json) -> Json:
        return self.find("payment_intent", id)

    def capture_intent(self, id: str, values: Json) -> Json:
        if (intent := self.find("payment_intent", id))["status"] != "requires_capture":
            raise Refusal(400, "Only an authorised payment can be captured.", code="payment_intent_unexpected_state")
        return self.capture(id, int(values.get("amount_to_capture") or intent["amount"]))

    def create_customer(self, values: Json) -> Json:
        return self.add("customer", "cus")

    def attach(self, id: str, values: Json) -> Json:
        return {"id": id, "object": "payment_method", "customer": values["customer"]}

    def _check_amount(self, amount: int, currency: str) -> None:
        if amount < self.minimums.get(currency.upper(), 1):
            raise Refusal(400, "The amount is below the minimum for its currency.", code="amount_too_small")
        try:
            stripe_amounts.check_charge(from_stripe(amount, currency), currency.upper())
        except ValueError as error:
            raise Refusal(400, str(error), code="parameter_invalid_integer") from None

    def listing(self, kind: str, values: Json) -> Json:
        if len(under("types", values)) > 20:
            raise Refusal(400, "At most 20 types can be asked for.")
        found = self.of(self._intent_in(values)["id"], kind) if kind == "refund" else self.objects[kind].values()
        types, since = under("types", values).values(), int(values.get("created[gte]", 0))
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
