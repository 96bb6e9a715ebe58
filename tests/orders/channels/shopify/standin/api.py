"""The queries and mutations of the Admin API that the channel uses, with the rules that Shopify documents for them."""

import json
import operator
import re
import time
import uuid
from collections import Counter
from datetime import datetime, timedelta
from functools import partial

from tests.orders.channels.shopify.standin.books import Rejected
from tests.orders.channels.shopify.standin.graph import Failed
from tests.orders.channels.shopify.standin.views import LOCATIONS, OrderView, gid, minor, task_line, when

_VISIBLE_FOR = timedelta(days=60)
_MOST_IN_AN_INPUT, _MOST_TO_FULFIL = 250, 512
_COMPARE = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_SCOPES = {
    "write_orders": "order orders ordersCount refund fulfillment refundCreate orderCancel",
    "write_merchant_managed_fulfillment_orders": "fulfillmentOrder fulfillmentCreate fulfillmentTrackingInfoUpdate",
    "write_inventory": "inventoryItems inventorySetQuantities",
    "read_locations": "locations",
}


class Api:
    def __init__(self, store):
        self.store, self.shop = store, store.shop
        self.jobs, self.keys = {}, {}
        self._indexed = {}

    def root(self):
        queries = {
            "shop": {"name": "Acme Goods"},
            "currentAppInstallation": {"accessScopes": [{"handle": scope} for scope in self._granted()]},
            "order": lambda id: (order := self._order(id)) and self._view(order).whole(),
            "orders": self.orders,
            "ordersCount": lambda query, limit=10_000: {"count": len(self._matching(query)[:limit])},
            "refund": partial(self._part, "refunds", OrderView.refund),
            "fulfillment": partial(self._part, "fulfilments", OrderView.fulfilment),
            "fulfillmentOrder": partial(self._part, "tasks", OrderView.task),
            "job": self.job,
            "locations": [{"id": id, "name": name} for name, id in LOCATIONS.items() if name in self.shop.locations],
            "inventoryItems": self.inventory_items,
            "webhookSubscriptions": lambda uri: [one for one in self.store.subscriptions if one["uri"] == uri],
        }
        mutations = {
            "fulfillmentCreate": _mutation(self.fulfil, "fulfillment"),
            "fulfillmentTrackingInfoUpdate": _mutation(self.track),
            "refundCreate": self._idempotent(_mutation(self.refund, "refund")),
            "orderCancel": _mutation(self.cancel, "job", errors="orderCancelUserErrors"),
            "inventorySetQuantities": self._idempotent(_mutation(self.set_stock)),
            "webhookSubscriptionCreate": _mutation(self.subscribe),
        }
        lacking = [names.split() for scope, names in _SCOPES.items() if scope not in self.store.scopes]
        return queries | mutations | {name: partial(_deny, name) for names in lacking for name in names}

    def _granted(self):
        """The right to write brings the right to read."""
        return sorted({*self.store.scopes, *[scope.replace("write_", "read_") for scope in self.store.scopes]})

    def _view(self, order):
        return OrderView(order, self.store.scopes, self.store.shares_customers)

    def _visible(self, order):
        return "read_all_orders" in self.store.scopes or self.shop.now() - order.created_at < _VISIBLE_FOR

    def _order(self, id):
        if not (found := re.fullmatch(r"gid://shopify/Order/(\d+)", id)):
            raise Failed(f"Invalid global id '{id}'")
        order = self.shop.orders.get(int(found[1]))
        return order if order and self._visible(order) else None

    def _find(self, parts, id):
        for order in self.shop.orders.values():
            for part in getattr(order, parts):
                if id.endswith(f"/{part.id}") and self._visible(order):
                    return order, part
        raise Rejected("It does not exist.", "id")

    def _part(self, parts, shape, id):
        order, part = self._find(parts, id)
        return shape(self._view(order), part)

    def _matching(self, query):
        """A time must be quoted, or its colons would end the term."""
        orders = [order for order in self.shop.orders.values() if self._visible(order)]
        for term in query.split():
            if not (found := re.fullmatch(r"(updated_at|processed_at):([<>]=?)'(\S+Z)'", term)):
                raise Failed(f"Invalid search field: {term}")
            limit = datetime.fromisoformat(found[3])
            orders = [
                order
                for order in orders
                if _COMPARE[found[2]](getattr(order, found[1].replace("processed", "created")), limit)
            ]
        return orders

    def orders(self, sortKey, query="", reverse=False):
        way = -1 if reverse else 1
        nodes = [
            {
                "id": gid("Order", one),
                "processedAt": when(one.created_at),
                "updatedAt": when(one.updated_at),
                "shippingAddress": lambda one=one: self._view(one).whole()["shippingAddress"],
                "place": [getattr(one, sortKey.lower()).timestamp() * way, one.id * way],
            }
            for one in self._matching(query)
        ]
        return sorted(nodes, key=operator.itemgetter("place"))

    def inventory_items(self, query):
        """A search takes no notice of case, so it may find more than was asked for."""
        term = r'sku:"((?:[^"\\]|\\.)*)"'
        if not re.fullmatch(f"{term}( OR {term})*", query):
            raise Failed(f"Invalid search: {query}")
        asked = {re.sub(r"\\(.)", r"\1", sku).lower() for sku in re.findall(term, query)}
        known = [*self.shop.available, *self.shop.untracked]
        return [self._item(sku) for sku in known if sku.lower() in asked]

    def _item(self, sku):
        levels = {LOCATIONS[name]: units for name, units in self.shop.available.get(sku, {}).items()}

        def level(locationId):
            return {"quantities": [{"quantity": levels[locationId]}]} if locationId in levels else None

        id = self._indexed.setdefault(sku, f"gid://shopify/InventoryItem/{9001 + len(self._indexed)}")
        return {"id": id, "sku": sku, "tracked": sku in self.shop.available, "inventoryLevel": level}

    def _idempotent(self, mutate):
        def once(input, idempotent=None):
            if not (idempotent and idempotent["key"].strip()):
                raise Failed("The @idempotent directive is required for this mutation.", "BAD_REQUEST")
            at, asked, answer = self.keys.get(key := idempotent["key"], (0, None, None))
            if time.time() - at >= self.store.faults.key_lifetime:
                answer = mutate(input=input)
                self.keys[key] = time.time(), json.dumps(input), answer
            elif asked != json.dumps(input):
                message = "The same idempotency key cannot be used with different operation parameters."
                return {
                    "refund": None,
                    "userErrors": [Rejected(message, code="IDEMPOTENCY_KEY_PARAMETER_MISMATCH").error],
                }
            return answer

        return once

    def fulfil(self, fulfillment):
        """It has no key, so the same call ships again if units are left."""
        wanted = []
        for one in fulfillment["lineItemsByFulfillmentOrder"]:
            order, task = self._find("tasks", one["fulfillmentOrderId"])
            lines = {task_line(task, line): line for line in task.left}
            named = one.get("fulfillmentOrderLineItems") or []
            if len(named) > _MOST_TO_FULFIL or any(line["id"] not in lines for line in named):
                raise Rejected("The fulfillment order line item does not exist, or there are too many.", "fulfillment")
            units = {lines[line["id"]]: line["quantity"] for line in named}
            wanted.append((task, units or {line: left for line, left in task.left.items() if left}))
        if len({task.location for task, _ in wanted}) != 1:
            raise Rejected("All fulfillment orders must be assigned to a single location.", "fulfillment")
        tracking, notify = _tracking(**fulfillment.get("trackingInfo") or {}), fulfillment.get("notifyCustomer", False)
        return self._view(order).fulfilment(self.shop.book_fulfilment(order, wanted, **tracking, notify=notify))

    def track(self, fulfillmentId, trackingInfoInput, notifyCustomer):
        self.shop.track(
            *self._find("fulfilments", fulfillmentId), **_tracking(**trackingInfoInput), notify=notifyCustomer
        )

    def refund(self, input):
        if not (order := self._order(input["orderId"])):
            raise Rejected("Order does not exist", "orderId")
        if input.get("currency", "USD") != order.currency:
            raise Rejected("Currency must match the presentment currency", "currency")
        lines, units = {gid("LineItem", line): line for line in order.lines}, []
        for one in _limited(input.get("refundLineItems", [])):
            restock = one.get("restockType", "NO_RESTOCK")
            if one["lineItemId"] not in lines or (restock != "NO_RESTOCK") != ("locationId" in one):
                raise Rejected("It needs a line of this order, and a location only to restock", "refundLineItems")
            units.append((lines[one["lineItemId"]], one["quantity"], restock))
        payments, payouts = {gid("OrderTransaction", paid): paid for paid in order.payments}, Counter()
        for one in input.get("transactions", []):
            paid, amount = payments.get(one.get("parentId")), minor(one["amount"], order.currency)
            gateway = paid.gateway if paid else "cash"
            if not payments or (one["kind"], one["gateway"], one["orderId"]) != ("REFUND", gateway, input["orderId"]):
                raise Rejected("Unable to find parent transaction", "transactions")
            payouts[paid] += int(amount)
            left = min(order.refundable(paid) if paid else order.paid, order.paid - order.refunded)
            if amount <= 0 or amount % 1 or payouts[paid] > left:
                raise Rejected("Refund amount is greater than net payment received", "transactions")
        owing = {gid("Duty", line.duty): line.duty for line in order.lines if line.duty and not line.duty.gone}
        duties = [owing.get(one["dutyId"]) for one in input.get("refundDuties", [])]
        if not all(duties):
            raise Rejected("The duty does not exist, or has been refunded", "refundDuties")
        shipping = input.get("shipping", {})
        shipping = shipping.get("fullRefund") or int(minor(shipping.get("amount", 0), order.currency))
        if not (units or shipping or payouts):
            raise Rejected("There is nothing to refund")
        if any(payouts) and self.shop.refund_status == "DECLINED":
            raise Rejected("The gateway declined the refund")
        note, notify = input.get("note"), input.get("notify", False)
        made = self.shop.book_refund(order, units, shipping, lambda worth: payouts.items(), note, duties, notify)
        return self._view(order).refund(made)

    def cancel(self, orderId, reason, restock, notifyCustomer, staffNote, refundMethod):
        if not (order := self._order(orderId)):
            raise Rejected("Order does not exist", "orderId", code="NOT_FOUND")
        if order.cancelled_at:
            raise Rejected("Cannot cancel an order that has already been canceled", "orderId", code="INVALID")
        if any(one.status == "SUCCESS" for one in order.fulfilments):
            raise Rejected("Cannot cancel an order that has outstanding fulfillments", "orderId", code="INVALID")
        id, refund = f"gid://shopify/Job/{uuid.uuid4()}", refundMethod["originalPaymentMethodsRefund"]
        self.jobs[id] = lambda: order.cancelled_at or self.shop.cancel(order, refund, restock, notifyCustomer)
        return {"id": id, "done": False}

    def run_jobs(self):
        while self.jobs and not self.store.jobs_hang:
            self.jobs.pop(next(iter(self.jobs)))()

    def job(self, id):
        self.run_jobs()
        return {"done": id not in self.jobs}

    def set_stock(self, input):
        """It sets all of them or none."""
        if input["name"] != "available" or input["reason"] != "correction":
            raise Rejected("The name or the reason is invalid.", "input", code="INVALID_NAME")
        skus, places = {id: sku for sku, id in self._indexed.items()}, {id: name for name, id in LOCATIONS.items()}
        for at, one in enumerate(_limited(input["quantities"])):
            if "changeFromQuantity" not in one:
                raise Failed("InventoryQuantityInput must include changeFromQuantity.", "INVALID_FIELD_ARGUMENTS")
            level = self.shop.available.get(skus.get(one["inventoryItemId"]), {}).get(places.get(one["locationId"]))
            field = "input", "quantities", str(at)
            if level is None:
                raise Rejected("It is not stocked at the location.", *field, code="ITEM_NOT_STOCKED_AT_LOCATION")
            if skus[one["inventoryItemId"]] in self.store.bundles:
                raise Rejected("It is not allowed to be adjusted via API.", *field, code="NON_MUTABLE_INVENTORY_ITEM")
            if one["changeFromQuantity"] not in (None, level):
                raise Rejected("It does not match the persisted quantity.", *field, code="CHANGE_FROM_QUANTITY_STALE")
        for one in input["quantities"]:
            self.shop.stock(skus[one["inventoryItemId"]], one["quantity"], places[one["locationId"]])

    def subscribe(self, topic, webhookSubscription):
        uri = webhookSubscription["uri"]
        if not re.match(r"https://|http://127\.0\.0\.1:", uri):
            raise Rejected("Address protocol http:// is not supported", "webhookSubscription", "uri")
        if any((one["topic"], one["uri"]) == (topic, uri) for one in self.store.subscriptions):
            raise Rejected("Address for this topic has already been taken", "webhookSubscription", "uri")
        id = f"gid://shopify/WebhookSubscription/{uuid.uuid4().int % 10**12}"
        self.store.subscriptions.append({"id": id, "topic": topic, "uri": uri})


def _mutation(step, result="", errors="userErrors"):
    """What Shopify refuses is no error of the request: it is an answer, under HTTP 200."""

    def resolve(**arguments):
        try:
            return {result: step(**arguments), errors: []}
        except Rejected as rejection:
            return {result: None, errors: [rejection.error]}

    return resolve


def _limited(values):
    if len(values) > _MOST_IN_AN_INPUT:
        raise Failed(f"The input array size is greater than {_MOST_IN_AN_INPUT}.", "MAX_INPUT_SIZE_EXCEEDED")
    return values


def _deny(field, **arguments):
    raise Failed(f"Access denied for {field} field.", "ACCESS_DENIED")


def _tracking(company=None, number=None, numbers=()):
    if number and numbers:
        raise Rejected("Give either `number` or `numbers`.", "trackingInfo")
    return {"company": company, "numbers": [number] if number else numbers}
