"""The store's REST API, with its ways of signing in, paging and failing."""

import base64
import hmac
import json
import re
import time
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl, quote
from zoneinfo import ZoneInfo

from orders.channels.woocommerce.standin.store import Error, Store, shown
from orders.providers.standins.server import NO_ANSWER, Answer, Json, Request

_PAGE = 100
_ZONE = ZoneInfo("Europe/Berlin")
_HOME_PAGE = "<!DOCTYPE html><html><title>Shop</title><body>Welcome</body></html>"
_NO_ROUTE = Error(404, "rest_no_route", "No route was found matching the URL and request method.")


class Api(Store):
    """Its `api_key` is the consumer key. The fault `fail_after` loses the answer to work that was done."""

    routes = {
        "GET orders": "list_orders",
        r"GET orders/(\d+)": "get_order",
        r"PUT orders/(\d+)": "put_order",
        r"GET orders/(\d+)/refunds": "list_refunds",
        r"POST orders/(\d+)/refunds": "post_refund",
        r"GET orders/(\d+)/notes": "list_notes",
        r"POST orders/(\d+)/notes": "post_note",
        r"GET orders/(\d+)/fulfillments": "list_fulfillments",
        r"POST orders/(\d+)/fulfillments": "post_fulfillment",
        "GET products": "list_products",
        r"GET products/(\d+)/variations": "list_variations",
        r"POST products(?:/(\d+)/variations)?/batch": "update_products",
        "GET webhooks": "list_webhooks",
        "POST webhooks": "post_webhook",
        r"PUT webhooks/(\d+)": "put_webhook",
    }
    #: Where WordPress is installed, such as "/shop".
    folder = ""
    pretty_permalinks = True
    has_fulfillments = False
    #: It believes that it is reached over HTTPS.
    is_ssl = False
    read_only = False
    #: What a careless plugin prints before and after every answer.
    noise = "", ""
    #: It is sent in place of every answer, as by a maintenance mode or a firewall.
    page: Answer | None = None

    def __init__(self, *values: Any, **options: Any) -> None:
        super().__init__(*values, **options)
        self.consumer_secret = f"cs_{self.api_key[::-1]}"
        #: The method and route of each call that was carried out.
        self.calls: list[str] = []
        self._nonces: set[str] = set()

    def handle(self, request: Request) -> Answer:
        query = dict(parse_qsl(request.query, keep_blank_values=True))
        route = self._route_of(request.path, query)
        if self.page or route is None:
            return self.page or Answer(200 if request.path == f"{self.folder}/" else 404, _HOME_PAGE)
        with self.lock:
            fault = self._fault("GET" if request.method == "GET" else "POST")
            if fault == "throttle":
                return Answer(429, "<h1>Too Many Requests</h1>", {"Retry-After": "1"})
            if fault == "fail":
                return Answer(502, "<h1>Bad Gateway</h1>")
            try:
                self._authenticate(request, query)
                answer = self._call(f"{request.method} {route}", query | json.loads(request.body or "{}"))
            except Error as error:
                answer = error.answer
            body = json.dumps(answer.body).join(self.noise)
        return (
            NO_ANSWER if fault else Answer(answer.status, body, {"Content-Type": "application/json", **answer.headers})
        )

    def _route_of(self, path: str, query: dict[str, str]) -> str | None:
        if not path.startswith(f"{self.folder}/"):
            return None
        path = path.removeprefix(self.folder)
        if "rest_route" in query and (path == "/" or path.startswith("/index.php")):
            return query["rest_route"].removeprefix("/wc/v3/")
        return path.removeprefix("/wp-json/wc/v3/") if self.pretty_permalinks and "/wp-json/" in path else None

    def _call(self, call: str, values: Json) -> Answer:
        for pattern, name in self.routes.items():
            if (match := re.fullmatch(pattern, call)) and (self.has_fulfillments or "fulfillments" not in pattern):
                self.calls.append(call)
                result = getattr(self, name)(*match.groups(), values)
                return result if isinstance(result, Answer) else Answer(200, result)
        return _NO_ROUTE.answer

    def _authenticate(self, request: Request, query: dict[str, str]) -> None:
        basic = "Basic " + base64.b64encode(f"{self.api_key}:{self.consumer_secret}".encode()).decode()
        # WooCommerce looks at its keys only if this text is somewhere in the address.
        is_ours = "wp-json/wc/" in f"{request.path}?{request.query}"
        if is_ours and "oauth_signature" in query:
            self._check_oauth(request, dict(query))
        elif not (is_ours and self.is_ssl and request.headers.get("Authorization") == basic):
            raise Error(401, "woocommerce_rest_cannot_view", "Sorry, you cannot list resources.")
        if self.read_only and request.method != "GET":
            message = "The API key provided does not have write permissions."
            raise Error(401, "woocommerce_rest_authentication_error", message)

    def _check_oauth(self, request: Request, query: dict[str, str]) -> None:
        signature, code = query.pop("oauth_signature"), "woocommerce_rest_authentication_error"
        if query["oauth_consumer_key"] != self.api_key:
            raise Error(401, code, "Consumer key is invalid.")
        pairs = "&".join(f"{quote(key, safe='')}={quote(query[key], safe='')}" for key in sorted(query))
        signed = "&".join(quote(part, safe="") for part in [request.method, self.url + request.path, pairs])
        algorithm = query["oauth_signature_method"].removeprefix("HMAC-").lower()
        digest = hmac.digest(f"{self.consumer_secret}&".encode(), signed.encode(), algorithm)
        if signature != base64.b64encode(digest).decode():
            raise Error(401, code, "Invalid signature - provided signature does not match.")
        if abs(int(query["oauth_timestamp"]) - time.time()) > 900 or query["oauth_nonce"] in self._nonces:
            raise Error(401, code, "Invalid timestamp or nonce.")
        self._nonces.add(query["oauth_nonce"])

    def _paged(self, found: list[Json], values: Json) -> Answer:
        size, page = int(values.get("per_page", 10)), int(values.get("page", 1))
        if size > _PAGE:
            raise Error(400, "rest_invalid_param", "Invalid parameter(s): per_page")
        part = found[int(values.get("offset", (page - 1) * size)) :][:size]
        if fields := values.get("_fields"):
            part = [{key: one[key] for key in fields.split(",") if key in one} for one in part]
        return Answer(200, part, {"X-WP-Total": str(len(found)), "X-WP-TotalPages": str(-(-len(found) // size))})

    def _places(self, values: Json) -> int:
        return int(values.get("dp", self.decimals))

    def list_orders(self, values: Json) -> Answer:
        statuses = values.get("status", "any").split(",")
        found = [
            order
            for order in self.objects["order"].values()
            if (
                order["status"] not in ("trash", "checkout-draft") if "any" in statuses else order["status"] in statuses
            )
        ]
        for name, field in [("modified_after", "date_modified_gmt"), ("after", "date_created_gmt")]:
            if name in values:
                start = _as_utc(values[name], values.get("dates_are_gmt") == "true")
                found = [order for order in found if order[field] > start]
        if "before" in values:
            end = _as_utc(values["before"], values.get("dates_are_gmt") == "true")
            found = [order for order in found if order["date_created_gmt"] < end]
        by = {"id": "id", "date": "date_created_gmt", "modified": "date_modified_gmt"}[values.get("orderby", "date")]
        found.sort(key=lambda order: (order[by], order["id"]), reverse=values.get("order", "desc") == "desc")
        if "_fields" not in values:
            found = [self.show(order["id"], self._places(values)) for order in found]
        return self._paged(found, values)

    def get_order(self, id: str, values: Json) -> Json:
        return self.show(id, self._places(values))

    def put_order(self, id: str, values: Json) -> Json:
        self.update(int(id), status=values.get("status", ""), meta_data=values.get("meta_data", []))
        return self.get_order(id, values)

    def list_refunds(self, id: str, values: Json) -> Answer:
        return self._paged(shown(self.attached("refunds", id)[::-1], self._places(values)), values)

    def post_refund(self, id: str, values: Json) -> Answer:
        if not isinstance(values["amount"], str):
            raise Error(400, "rest_invalid_param", "Invalid parameter(s): amount")
        options = {key: values[key] for key in ("reason", "api_refund", "api_restock", "meta_data") if key in values}
        refund = self.add_refund(int(id), values["amount"], values.get("line_items", []), **options)
        return Answer(201, shown(refund, self._places(values)))

    def list_notes(self, id: str, values: Json) -> Answer:
        return Answer(200, self.attached("notes", self.order(id)["id"])[::-1])

    def post_note(self, id: str, values: Json) -> Answer:
        note = {"id": self.next_id("note"), "note": values["note"], "customer_note": values.get("customer_note", False)}
        self.attached("notes", self.order(id)["id"]).append(note)
        if note["customer_note"]:
            self.mails.append((int(id), "note"))
        return Answer(201, note)

    def list_fulfillments(self, id: str, values: Json) -> Answer:
        """Only the answer to a POST has a real flag."""
        found = self.attached("fulfillments", self.order(id)["id"])
        return Answer(200, [one | {"is_fulfilled": str(int(one["is_fulfilled"]))} for one in found])

    def post_fulfillment(self, id: str, values: Json) -> Answer:
        if not any(meta["key"] == "_items" and meta["value"] for meta in values["meta_data"]):
            raise Error(400, "0", "The fulfillment should contain at least one item.")
        made = self.add_fulfillment(int(id), values["meta_data"], values.get("is_fulfilled", False))
        if made["is_fulfilled"] and values.get("notify_customer"):
            self.mails.append((int(id), "fulfillment"))
        return Answer(201, made)

    def list_products(self, values: Json) -> Answer:
        """Only a search by SKU finds variations. It ignores case, and a comma both separates and belongs."""
        if not values.get("sku"):
            return self.list_variations("0", values)
        skus = {values["sku"].lower(), *values["sku"].lower().split(",")}
        return self._paged([one for one in self.objects["product"].values() if one["sku"].lower() in skus], values)

    def list_variations(self, parent: str, values: Json) -> Answer:
        ids = values["include"].split(",") if "include" in values else self.objects["product"]
        found = [one for id, one in self.objects["product"].items() if one["parent_id"] == int(parent) and id in ids]
        return self._paged(found, values)

    def update_products(self, parent: str | None, values: Json) -> Json:
        if len(values["update"]) > _PAGE:
            raise Error(413, "woocommerce_rest_request_entity_too_large", "Unable to accept more than 100 items.")
        results = []
        for change in values["update"]:
            product = self.objects["product"].get(str(change["id"]))
            if not product or product["parent_id"] != int(parent or 0) or product.get("broken"):
                error = Error(400, "woocommerce_rest_product_invalid_id", "Invalid ID.")
                results.append({"id": change["id"], "error": error.body})
                continue
            if product["manage_stock"] is True:
                product["stock_quantity"] = change["stock_quantity"]
            results.append(product)
        return {"update": results}

    def list_webhooks(self, values: Json) -> Answer:
        return self._paged([_public(hook) for hook in self.objects["webhook"].values()], values)

    def post_webhook(self, values: Json) -> Answer:
        hook = self.add_webhook(values["topic"], values["delivery_url"], values["secret"], values.get("name", ""))
        self.pings.append(hook)
        return Answer(201, _public(hook))

    def put_webhook(self, id: str, values: Json) -> Json:
        """Turning one on again replays nothing, and keeps its count of failures."""
        hook = self.objects["webhook"][id]
        hook.update({key: values[key] for key in ("status", "secret", "delivery_url", "name") if key in values})
        return _public(hook)


def _public(hook: Json) -> Json:
    return {key: value for key, value in hook.items() if key not in ("secret", "failures")}


def _as_utc(text: str, dates_are_gmt: bool) -> str:
    """A time with a zone is turned into the shop's, which `dates_are_gmt` then mistakes for UTC."""
    time = datetime.fromisoformat(text)
    if time.tzinfo:
        time = time.astimezone(_ZONE)
    return time.replace(tzinfo=UTC if dates_are_gmt else _ZONE).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S")
