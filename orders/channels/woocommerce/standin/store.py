"""The store's orders and products. Amounts are kept as text with six decimals, as they are there."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from datetime import UTC
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, Literal

from django.utils import timezone

from orders.channels.woocommerce.standin.hooks import Hooks
from orders.providers.standins.server import Answer, Json

#: Tax rates in percent, by their ids.
RATES = {1: "19", 2: "7", 3: "5", 4: "9.975"}
#: The status in which each built-in method leaves a new order.
OFFLINE = {"cod": "processing", "bacs": "on-hold", "cheque": "on-hold"}
ITEMS = ("line_items", "shipping_lines", "fee_lines")

_HOLD_STOCK = ("processing", "completed", "on-hold")
_AMOUNTS = {"total", "total_tax", "subtotal", "subtotal_tax", "amount"}
_ADDRESS = {"first_name": "Erika", "last_name": "Beispiel", "company": "", "address_1": "Musterweg 1", "address_2": ""}
_ADDRESS |= {"city": "Berlin", "state": "DE-BE", "postcode": "10115", "country": "DE", "phone": ""}


class Error(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        self.body = {"code": code, "message": message, "data": {"status": status}}
        self.answer = Answer(status, self.body)


def rounded(amount: Decimal | str, places: int) -> Decimal:
    return Decimal(amount).quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


def shown(value: Any, places: int) -> Any:
    """A copy, with its amounts at that many decimals, and without our own bookkeeping, whose keys start with #."""
    if isinstance(value, list):
        return [shown(one, places) for one in value]
    if isinstance(value, dict):
        return {
            key: str(rounded(one, places)) if key in _AMOUNTS and one else shown(one, places)
            for key, one in value.items()
            if not key.startswith("#")
        }
    return value


def _now() -> str:
    return timezone.now().astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S")


class Store(Hooks):
    #: The store's current settings. The decimals do not follow an order's currency.
    currency, decimals, prices_include_tax = "EUR", 2, True
    #: The installed gateways that can refund.
    gateways = ("labpay", "stripe", "ppcp-gateway")

    def __init__(self, *values: Any, **options: Any) -> None:
        super().__init__(*values, **options)
        #: The order and the subject of each mail to a customer.
        self.mails: list[tuple[int, str]] = []
        #: What the gateway does with the next refunds. After a crash the money has gone, and PHP has died.
        self.gateway: list[Literal["decline", "crash"]] = []

    def add_product(
        self, sku: str, price: str, *, stock: int | None = None, rates: Iterable[int] = (1,), **values: Any
    ) -> Json:
        """With a `parent_id` it is a variation."""
        id, kind = self.next_id("post"), "variation" if values.get("parent_id") else "simple"
        product = {"id": id, "name": sku.title(), "sku": sku, "price": price, "type": kind, "parent_id": 0}
        product |= {"virtual": False, "manage_stock": stock is not None, "stock_quantity": stock, "rates": list(rates)}
        self.objects["product"][str(id)] = product | values
        return self.objects["product"][str(id)]

    def product(self, sku: str) -> Json:
        return next(one for one in self.objects["product"].values() if one["sku"] == sku)

    def order(self, id: int | str) -> Json:
        if str(id) not in self.objects["order"]:
            raise Error(404, "woocommerce_rest_shop_order_invalid_id", "Invalid ID.")
        return self.objects["order"][str(id)]

    def attached(self, kind: Literal["refunds", "notes", "fulfillments"], order: int | str) -> list[Json]:
        """Oldest first."""
        found: list[Json] = self.objects[kind].setdefault(str(order), {"all": []})["all"]
        return found

    def show(self, id: int | str, places: int | None = None) -> Json:
        refunds = [
            {"id": one["id"], "reason": one["reason"], "total": str(-Decimal(one["amount"]))}
            for one in reversed(self.attached("refunds", id))
        ]
        order: Json = shown(self.order(id) | {"refunds": refunds}, self.decimals if places is None else places)
        return order

    def payload(self, topic: str, order: int) -> Json:
        return self.show(order) if topic != "order.deleted" and str(order) in self.objects["order"] else {"id": order}

    def load(self, order: Json, refunds: Iterable[Json] = ()) -> int:
        """Take over an order that a real store gave."""
        with self.lock:
            self.objects["order"][str(order["id"])] = deepcopy(order)
            self.attached("refunds", order["id"])[:] = sorted(deepcopy(list(refunds)), key=lambda one: one["id"])
            self.announce("order.created", order["id"])
            return int(order["id"])

    def check_out(
        self,
        units: Mapping[str, int],
        method: str = "labpay",
        *,
        status: str = "",
        percent_off: int = 0,
        shipping: Iterable[str] = ("4.12",),
        fees: Iterable[str] = (),
        **values: Any,
    ) -> int:
        """Check out. Shipping and fees are net, at the standard rate."""
        with self.lock:
            id = self.next_id("post")
            order: Json = {
                "id": id,
                "number": str(id),
                "status": "pending",
                "currency": self.currency,
                "prices_include_tax": self.prices_include_tax,
                "customer_id": 0,
                "customer_note": "",
                "billing": _ADDRESS | {"email": f"customer{id}@example.com"},
                "shipping": dict(_ADDRESS),
                "payment_method": method,
                "payment_method_title": method.title(),
                "transaction_id": "",
                "meta_data": [],
                "line_items": [self._line(self.product(sku), count, percent_off) for sku, count in units.items()],
                "shipping_lines": [self._item(Decimal(net), [1], method_title="Parcel") for net in shipping],
                "fee_lines": [self._item(Decimal(net), [1], name="Fee") for net in fees],
                "date_created_gmt": _now(),
                "date_paid_gmt": None,
                "date_completed_gmt": None,
            }
            self.objects["order"][str(id)] = order | values
            self._add_up(self.order(id))
            self.announce("order.created", id)
            if method in OFFLINE or status:
                self.update(id, status=status or OFFLINE[method])
            else:
                self.update(id, status="processing", transaction_id=self.order(id)["transaction_id"] or f"txn_{id}")
            return id

    def update(self, id: int | str, *, status: str = "", meta_data: Iterable[Json] = (), **values: Any) -> None:
        """Save the order. That is announced even if nothing changes."""
        with self.lock:
            order = self.order(id)
            order.update(values)
            for meta in meta_data:
                order["meta_data"] = [*(one for one in order["meta_data"] if one["key"] != meta["key"]), meta]
            if status and status != order["status"]:
                self._move(order, status)
            order["date_modified_gmt"] = _now()
            self.announce("order.deleted" if status == "trash" else "order.updated", int(id))

    def _move(self, order: Json, status: str) -> None:
        order["status"] = status
        if status == "cancelled":
            order["#cancelled"] = True
        if status == "processing" and order["transaction_id"]:
            order.setdefault("#paid", order["total"])
        # No money need have come: the status alone sets this date.
        if status == "completed" or (status == "processing" and order["payment_method"] != "cod"):
            order["date_paid_gmt"] = order["date_paid_gmt"] or _now()
        if status == "completed":
            order["date_completed_gmt"] = _now()
        if status == "completed" or (status == "processing" and (order["id"], status) not in self.mails):
            self.mails.append((order["id"], status))
        if status in (*_HOLD_STOCK, "cancelled", "pending"):
            for line in order["line_items"]:
                self._take_stock(line, line["quantity"] if status in _HOLD_STOCK else 0)
        if status == "refunded" and (rest := self._refundable(order)):
            self.add_refund(order["id"], str(rest), reason="Order fully refunded.", api_refund=False)

    def change_lines(self, id: int, units: Mapping[str, int]) -> None:
        """Set the quantities of these products. A line that survives keeps its id."""
        with self.lock:
            order = self.order(id)
            lines = {line["sku"]: line for line in order["line_items"]}
            for sku, count in units.items():
                kept = {key: lines[sku][key] for key in ("id", "#off_shelf") if key in lines.get(sku, {})}
                price = {"price": lines[sku]["#price"]} if "#price" in lines.get(sku, {}) else {}
                lines[sku] = self._line(self.product(sku) | price, count, 0) | kept
                if order["status"] in _HOLD_STOCK:
                    self._take_stock(lines[sku], count)
            order["line_items"] = [line for line in lines.values() if line["quantity"]]
            self._add_up(order)
            self.update(id)

    def add_refund(
        self,
        id: int,
        amount: str,
        line_items: Iterable[Json] = (),
        *,
        reason: str = "",
        api_refund: bool = True,
        api_restock: bool = True,
        meta_data: Iterable[Json] = (),
    ) -> Json:
        """The refund is saved first, then the gateway is called, and only then is the metadata added."""
        with self.lock:
            order, code = self.order(id), "woocommerce_rest_cannot_create_order_refund"
            if Decimal(amount) > self._refundable(order):
                raise Error(500, code, "Invalid refund amount.")
            if api_refund and order["payment_method"] not in self.gateways:
                raise Error(500, code, "The payment gateway for this order does not support automatic refunds.")
            outcome = self.gateway.pop(0) if api_refund and self.gateway else None
            if outcome == "decline":
                raise Error(500, code, "Declined by the bank.")
            asked = {item["id"]: item for item in line_items}
            refund = {"id": self.next_id("post"), "date_created_gmt": _now(), "amount": amount, "reason": reason}
            refund |= {"refunded_payment": False, "meta_data": []}
            for kind in ITEMS:
                refund[kind] = [self._refunded(one, asked[one["id"]]) for one in order[kind] if one["id"] in asked]
            self.attached("refunds", id).append(refund)
            refund["#paid_back"] = api_refund
            if outcome == "crash":
                raise Error(500, "internal_server_error", "<p>There has been a critical error on this website.</p>")
            refund.update(refunded_payment=api_refund, meta_data=list(meta_data))
            for line in order["line_items"] if api_restock else ():
                self._take_stock(line, max(line.get("#off_shelf", 0) - asked.get(line["id"], {}).get("quantity", 0), 0))
            self.mails.append((id, "refund"))
            self.update(id, status="" if self._refundable(order) else "refunded")
            return refund

    def add_fulfillment(self, id: int, meta_data: Iterable[Json], is_fulfilled: bool = True) -> Json:
        with self.lock:
            made = {"id": self.next_id("fulfillment"), "entity_id": str(id), "is_fulfilled": is_fulfilled}
            made |= {"status": "fulfilled" if is_fulfilled else "unfulfilled", "date_deleted": None}
            made["meta_data"] = [*meta_data, *[{"key": "_date_fulfilled", "value": f"{_now()}Z"}] * is_fulfilled]
            self.attached("fulfillments", id).append(made)
            self.update(id, meta_data=[{"key": "_fulfillment_status", "value": "partially_fulfilled"}])
            return made

    def _refundable(self, order: Json) -> Decimal:
        return Decimal(order["total"]) - sum(Decimal(one["amount"]) for one in self.attached("refunds", order["id"]))

    def _refunded(self, item: Json, asked: Json) -> Json:
        taxes = [
            {"id": one["id"], "total": str(-Decimal(str(one["refund_total"])))} for one in asked.get("refund_tax", [])
        ]
        return {
            "id": self.next_id("item"),
            **({"quantity": -asked.get("quantity", 0), "sku": item["sku"]} if "quantity" in item else {}),
            "total": str(-Decimal(str(asked["refund_total"]))),
            "total_tax": str(sum(Decimal(tax["total"]) for tax in taxes)),
            "taxes": taxes,
            "meta_data": [{"key": "_refunded_item_id", "value": str(item["id"])}],
        }

    def _take_stock(self, line: Json, count: int) -> None:
        """Have this many of the line's units off the shelf."""
        product = self.objects["product"].get(str(line["variation_id"] or line["product_id"]))
        if product and product["manage_stock"] is True:
            product["stock_quantity"] -= count - line.get("#off_shelf", 0)
            line["#off_shelf"] = count

    def _line(self, product: Json, count: int, percent_off: int) -> Json:
        percent = sum(Decimal(RATES[rate]) for rate in product["rates"])
        full = Decimal(product["price"]) * count * 100 / (100 + percent * self.prices_include_tax)
        before, parent = self._item(full, product["rates"]), product["parent_id"]
        return self._item(full * (100 - percent_off) / 100, product["rates"], quantity=count) | {
            "name": product["name"],
            "sku": product["sku"],
            "product_id": parent or product["id"],
            "variation_id": product["id"] if parent else 0,
            "#price": product["price"],
            "subtotal": before["total"],
            "subtotal_tax": before["total_tax"],
        }

    def _item(self, net: Decimal, rates: list[int], **values: Any) -> Json:
        taxes = {rate: net * Decimal(RATES[rate]) / 100 for rate in rates}
        return values | {
            "id": self.next_id("item"),
            "total": str(rounded(net, 6)),
            "total_tax": str(sum(rounded(tax, self.decimals) for tax in taxes.values())),
            "taxes": [{"id": rate, "total": str(rounded(tax, 6))} for rate, tax in taxes.items()],
            "meta_data": [],
        }

    def _add_up(self, order: Json) -> None:
        items = [item for kind in ITEMS for item in order[kind]]
        tax = sum(Decimal(item["total_tax"]) for item in items)
        total = tax + sum(rounded(item["total"], self.decimals) for item in items)
        rates = sorted({tax["id"] for item in items for tax in item["taxes"]})
        tax_lines = [{"rate_id": rate, "rate_percent": float(RATES[rate]), "compound": False} for rate in rates]
        order.update(total=str(total), total_tax=str(tax), tax_lines=tax_lines)
