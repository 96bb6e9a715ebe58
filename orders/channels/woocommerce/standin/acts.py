"""What the store's customers and staff do, in the terms that all stand-in stores share."""

import re
from decimal import Decimal
from typing import Any, Literal

from orders.channels.standin import Standing
from orders.channels.woocommerce.standin.api import Api
from orders.channels.woocommerce.standin.store import rounded

#: The payment method, and the status if the method does not decide it.
_PAYMENTS = {"card": ("labpay", ""), "cod": ("cod", ""), "pending": ("labpay", "pending")}


def _cents(amount: Decimal | str) -> int:
    return int(rounded(amount, 2) * 100)


def _euros(cents: int) -> str:
    return str(Decimal(cents).scaleb(-2))


class WooCommerceStandIn(Api):
    def channel_settings(self) -> dict[str, Any]:
        keys = {"consumer_key": self.api_key, "consumer_secret": self.consumer_secret}
        return {"kind": "woocommerce", "url": self.url + self.folder, "webhook_secret": self.webhook_secret, **keys}

    def set_stock(self, sku: str, units: int) -> None:
        with self.lock:
            self._stocked(sku).update(manage_stock=True, stock_quantity=units)

    def stock_of(self, sku: str) -> int:
        return int(self.product(sku)["stock_quantity"])

    def _stocked(self, sku: str) -> dict[str, Any]:
        return next((one for one in self.objects["product"].values() if one["sku"] == sku), None) or self.add_product(
            sku, "10.00"
        )

    def place(self, lines: dict[str, tuple[int, int]], *, payment: Literal["card", "cod", "pending"] = "card") -> str:
        with self.lock:
            for sku, (_, price) in lines.items():
                self._stocked(sku)["price"] = _euros(price)
            method, status = _PAYMENTS[payment]
            return str(self.check_out({sku: count for sku, (count, _) in lines.items()}, method, status=status))

    def pay(self, id: str) -> None:
        self.update(id, status="processing", transaction_id=f"txn_{id}")

    def edit(self, id: str, sku: str, quantity: int) -> None:
        self.change_lines(int(id), {sku: quantity})

    def cancel(self, id: str) -> None:
        self.update(id, status="cancelled")

    def refund(self, id: str, *, amount: int = 0, units: dict[str, int] | None = None, **options: Any) -> None:
        with self.lock:
            items, total = [], Decimal(_euros(amount))
            for line in self.order(id)["line_items"]:
                if count := (units or {}).get(line["sku"]):
                    parts = [line, *line["taxes"]]
                    net, *taxes = (rounded(Decimal(one["total"]) * count / line["quantity"], 2) for one in parts)
                    rates = [{"id": one["id"], "refund_total": tax} for one, tax in zip(parts[1:], taxes, strict=True)]
                    items.append({"id": line["id"], "quantity": count, "refund_total": net, "refund_tax": rates})
                    total += net + sum(taxes)
            self.add_refund(int(id), str(total), items, **options)

    def fulfil(self, id: str) -> None:
        """Staff who complete an unpaid order say by that that they have the money."""
        with self.lock:
            self.order(id).setdefault("#paid", self.order(id)["total"])
            self.update(id, status="completed")

    def standing(self, id: str) -> Standing:
        with self.lock:
            order, refunds = self.order(id), self.attached("refunds", id)
            notes = " ".join(one["note"] for one in self.attached("notes", id))
            meta = [meta for one in self.attached("fulfillments", id) for meta in one["meta_data"]]
            is_complete = bool(order["date_completed_gmt"])
            return Standing(
                number=order["number"],
                total=_cents(order["total"]),
                paid=_cents(order.get("#paid", "0")),
                refunds=[_cents(one["amount"]) for one in refunds if Decimal(one["amount"])],
                paid_back=sum(_cents(one["amount"]) for one in refunds if one.get("#paid_back")),
                cancelled=order.get("#cancelled", False) or (order["status"] == "refunded" and not is_complete),
                tracking_numbers=re.findall(r"Tracking number: (\S+)\.", notes)
                + [one["value"] for one in meta if one["key"] == "_tracking_number" and one["value"]],
                fulfilled=is_complete,
            )
