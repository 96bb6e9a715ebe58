"""The store on HTTP: tokens, the budget of points, webhooks and faults."""

import base64
import hmac
import json
import secrets
import time
import uuid
from urllib.parse import parse_qsl

from orders.providers.standins.server import NO_ANSWER, Answer, StandIn
from tests.orders.channels.shopify.standin import graph
from tests.orders.channels.shopify.standin.api import Api
from tests.orders.channels.shopify.standin.shop import Shop
from tests.orders.channels.shopify.standin.views import gid, when

VERSIONS = "2026-07", "2026-10"
SCOPES = (
    "write_orders",
    "write_merchant_managed_fulfillment_orders",
    "write_inventory",
    "read_products",
    "read_locations",
)
MOST_COST, TOKEN_LIFETIME, MOST_RETRIES = 1000, 86_399, 8


class Delivery(bytes):
    """A webhook's body. A retry or a repeat sends the same again, with the same ids."""

    headers: dict
    subscription: dict
    failures = 0


class Server(StandIn):
    """`api_key` is a permanent token, and `webhook_secret` the app's client secret.

    The fault `throttle` comes as a 429 or in the body, `fail` as a 502 or in the body, and `fail_after` loses the
    answer to work that was done.
    """

    routes = {}
    client_id = "0f3a9c1e5b7d4f2a8c6e0b1d3f5a7c9e"

    def __init__(self, api_key="shpat_permanent", webhook_secret="shpss_secret", webhook_url="", **options):
        super().__init__(api_key, webhook_secret, webhook_url, **options)
        self.shop = Shop(self.lock, self.announce)
        self.api, self.scopes = Api(self), set(SCOPES)
        #: The plan lets the app see names and addresses.
        self.shares_customers = True
        self.jobs_hang = False
        #: The SKUs whose stock cannot be set.
        self.bundles = set()
        #: The chance that a fault comes under HTTP 200.
        self.faults_in_body = 0.5
        self.subscriptions, self.tokens = [], {}
        #: The standard plan has 2,000 points, and gets 100 back each second. Few tests can wait for that.
        self.budget, self.restore_rate = 2000, 1_000_000
        self._spent, self._spent_at = 0, time.monotonic()
        #: The names of the operations that were run, and a function that sees each with its variables and answer.
        self.calls, self.witness = [], lambda text, variables, answer: None
        #: Functions to run once, just before the operation of that name.
        self.before = {}

    def handle(self, request):
        with self.lock:
            if (request.method, request.path) == ("POST", "/admin/oauth/access_token"):
                return self._grant(dict(parse_qsl(request.body)))
            if request.method != "POST" or request.path not in [f"/admin/api/{one}/graphql.json" for one in VERSIONS]:
                return Answer(404, {"errors": "Not Found"})
            token = request.headers.get("X-Shopify-Access-Token")
            if token != self.api_key and self.tokens.get(token, 0) <= self.shop.now().timestamp():
                return Answer(401, {"errors": "[API] Invalid API key or access token"})
            sent = json.loads(request.body)
            return self._graphql(sent["query"], sent.get("variables") or {})

    def _grant(self, form):
        if form != {
            "grant_type": "client_credentials",
            "client_id": self.client_id,
            "client_secret": self.webhook_secret,
        }:
            return Answer(400, "<html><title>400 - Oauth error invalid_request</title></html>")
        token = f"shpat_{secrets.token_hex(16)}"
        self.tokens[token] = self.shop.now().timestamp() + TOKEN_LIFETIME
        return Answer(200, {"access_token": token, "scope": ",".join(self.scopes), "expires_in": TOKEN_LIFETIME})

    def _graphql(self, text, variables):
        document = graph.document(text)
        self.before.pop(document.name, lambda: None)()
        if document.cost > MOST_COST:
            return self._error(document, f"Query cost is {document.cost}, over the limit.", "MAX_COST_EXCEEDED")
        fault, in_body = self._fault("POST" if document.writes else "GET"), self.dice.random() < self.faults_in_body
        if fault == "throttle" and not in_body:
            return Answer(429, {"errors": "Too Many Requests"}, {"Retry-After": "1.0"})
        if fault == "throttle" or document.cost > self._points():
            self.injected["throttled"] += 1
            return self._error(document, "Throttled", "THROTTLED")
        if fault == "fail":
            failure = self._error(document, "Internal error.", "INTERNAL_SERVER_ERROR")
            return failure if in_body else Answer(502, "<html>Bad Gateway</html>")
        self.calls.append(document.name)
        run = graph.Run(document, variables, self.api.root())
        self._spent += run.cost
        answer = {"data": run.data, **({"errors": run.errors} if run.errors else {})}
        self.witness(text, variables, answer)
        return NO_ANSWER if fault else Answer(200, answer | self._cost(document, run.cost))

    def _points(self):
        now = time.monotonic()
        self._spent, self._spent_at = max(self._spent - (now - self._spent_at) * self.restore_rate, 0), now
        return self.budget - self._spent

    def _error(self, document, message, code):
        return Answer(200, {"errors": [{"message": message, "extensions": {"code": code}}], **self._cost(document)})

    def _cost(self, document, actual=None):
        status = {
            "maximumAvailable": float(self.budget),
            "currentlyAvailable": int(self._points()),
            "restoreRate": float(self.restore_rate),
        }
        cost = {"requestedQueryCost": document.cost, "actualQueryCost": actual, "throttleStatus": status}
        return {"extensions": {"cost": cost}}

    def announce(self, topic, order=None):
        """Bodies have the shapes of the REST API, and only some are the order itself."""
        if topic == "app/uninstalled":
            body = {"id": 548380009, "name": "Acme Goods"}
        elif topic == "orders/delete":
            body = {"id": order.id}
        elif topic == "orders/edited":
            body = {"order_edit": {"id": order.id + 7, "order_id": order.id, "line_items": {}}}
        elif topic.startswith("orders/"):
            body = {"id": order.id, "admin_graphql_api_id": gid("Order", order), "updated_at": when(order.updated_at)}
        else:
            body = {"id": order.id + 7, "order_id": order.id}
        event = str(uuid.uuid4())
        for subscription in self.subscriptions:
            if subscription["topic"] == topic.upper().replace("/", "_"):
                delivery = Delivery(json.dumps(body).encode())
                delivery.subscription, delivery.headers = (
                    subscription,
                    {
                        "X-Shopify-Topic": topic,
                        "X-Shopify-Shop-Domain": "acme.myshopify.com",
                        "X-Shopify-Event-Id": event,
                        "X-Shopify-Webhook-Id": str(uuid.uuid4()),
                    },
                )
                for _ in range(0 if self._happens("drop") else 1 + self._happens("duplicate")):
                    self.unsent.append((time.time() + self.dice.uniform(0, self.faults.delay), 0, delivery))

    def sign(self, body):
        digest = hmac.digest(self.webhook_secret.encode(), body, "sha256")
        return {**getattr(body, "headers", {}), "X-Shopify-Hmac-Sha256": base64.b64encode(digest).decode()}

    def deliver(self, post):
        """A subscription is removed when a webhook has failed its last retry."""

        def counted(delivery, headers):
            delivery.failures += not (accepted := post(delivery, headers))
            with self.lock:
                if delivery.failures > MOST_RETRIES and delivery.subscription in self.subscriptions:
                    self.subscriptions.remove(delivery.subscription)
            return accepted

        with self.lock:
            self.api.run_jobs()
        super().deliver(counted)

    def tick(self):
        self.deliver(lambda delivery, headers: self._post(delivery, headers, delivery.subscription["uri"]))

    def uninstall(self):
        with self.lock:
            self.announce("app/uninstalled")
            self.subscriptions, self.tokens, self.api_key, self.client_id = [], {}, "revoked", "revoked"
