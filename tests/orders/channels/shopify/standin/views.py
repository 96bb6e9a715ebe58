"""The store's books in the shapes of the Admin API."""

from decimal import Decimal
from functools import partial

from tests.orders.channels.shopify.standin.books import DEPOT, HOME, SERVICE
from tests.orders.channels.shopify.standin.graph import Failed
from tests.orders.channels.shopify.standin.shop import MANUAL, split

LOCATIONS = {HOME: "gid://shopify/Location/71", DEPOT: "gid://shopify/Location/72"}
_DECIMALS = {"JPY": 0, "KWD": 3}
_SALES = {"PRODUCT": "ProductSale", "GIFT_CARD": "GiftCardSale", "TIP": "TipSale", "SHIPPING": "ShippingLineSale"}
_ADDRESS = "name", "company", "address1", "address2", "city", "provinceCode", "zip", "countryCodeV2", "phone"
_PROTECTED = "name", "address1", "address2", "zip", "phone"


def gid(type, thing):
    return f"gid://shopify/{type}/{thing.id}"


def when(time):
    return time and f"{time:%Y-%m-%dT%H:%M:%SZ}"


def minor(text, currency):
    return Decimal(text).scaleb(_DECIMALS.get(currency, 2))


def _decimal(amount):
    """Shopify writes 5.0 and 19.9, also for yen."""
    text = f"{amount.normalize():f}"
    return text if "." in text else f"{text}.0"


def _denied(field):
    def resolve():
        raise Failed(f"This app is not approved to use the {field} field.", "ACCESS_DENIED")

    return resolve


class OrderView:
    def __init__(self, order, scopes, sees_customers):
        self.order, self.scopes, self.sees_customers = order, scopes, sees_customers

    def money(self, amount):
        """The shop keeps its own books in dollars, so a reader of the wrong half gets wrong figures."""
        paid = Decimal(amount).scaleb(-_DECIMALS.get(self.order.currency, 2))
        kept = paid if self.order.currency == "USD" else round(paid * Decimal("1.17"), 2)
        return {"presentmentMoney": {"amount": _decimal(paid)}, "shopMoney": {"amount": _decimal(kept)}}

    def whole(self):
        order, address = self.order, self.order.address and dict.fromkeys(_ADDRESS) | self.order.address
        if address and not self.sees_customers:
            address |= {name: _denied(name) for name in _PROTECTED}
        return {
            "id": gid("Order", order),
            "name": order.name,
            "test": order.test,
            "edited": order.edited,
            "createdAt": when(order.created_at),
            "processedAt": when(order.created_at),
            "updatedAt": when(order.updated_at),
            "cancelledAt": when(order.cancelled_at),
            "displayFinancialStatus": order.financial_status,
            "displayFulfillmentStatus": order.fulfilment_status,
            "returnStatus": "RETURNED" if any(one.reason == "RETURN" for one in order.agreements) else "NO_RETURN",
            "paymentGatewayNames": list(dict.fromkeys(one.gateway for one in order.transactions)),
            "paymentTerms": self._scoped("read_payment_terms", order.on_terms and "gid://shopify/PaymentTerms/1"),
            "customer": self._scoped("read_customers", order.email and "gid://shopify/Customer/207119551"),
            "email": order.email if self.sees_customers else _denied("email"),
            "phone": None if self.sees_customers else _denied("phone"),
            "note": order.note,
            "customerLocale": "de-DE",
            "taxesIncluded": order.taxes_included,
            "dutiesIncluded": order.duties_included,
            "presentmentCurrencyCode": order.currency,
            "shippingAddress": address if any(line.ships for line in order.lines) and not order.picked_up else None,
            "billingAddress": address,
            "totalPriceSet": self.money(order.total),
            "currentTotalPriceSet": self.money(order.total - sum(item.value_gone for item in order.items)),
            "totalTaxSet": self.money(sum(sum(item.taxes) for item in order.items) + order.loose_tax),
            "netPaymentSet": self.money(order.paid - order.refunded),
            "totalTipReceivedSet": self.money(sum(line.price for line in order.lines if line.kind == "TIP")),
            "additionalFees": [self.charge("AdditionalFee", fee) for fee in order.fees],
            "lineItems": lambda: [self.line(line) for line in order.lines],
            "shippingLines": lambda includeRemovals=False: [
                self.priced(one) | {"title": one.sku, "isRemoved": one.removed}
                for one in order.shipping
                if includeRemovals or not one.removed
            ],
            "transactions": lambda: [self.transaction(one) for one in order.transactions],
            "refunds": lambda: [self.refund(one) for one in order.refunds],
            "fulfillments": lambda: [self.fulfilment(one) for one in order.fulfilments],
            "fulfillmentOrders": lambda: [self.task(one) for one in order.tasks if self._sees(one)],
            "agreements": lambda: [self.agreement(one) for one in order.agreements],
            "suggestedRefund": self.suggested_refund,
        }

    def _sees(self, task):
        return "write_merchant_managed_fulfillment_orders" in self.scopes and task.location != SERVICE

    def _scoped(self, scope, id):
        def resolve():
            if scope not in self.scopes:
                raise Failed(f"Access denied. Required access: `{scope}` access scope.", "ACCESS_DENIED")
            return {"id": id} if id else None

        return resolve

    def priced(self, item):
        liable = self.order.channel_liable
        return {
            "originalPriceSet": self.money(item.price),
            "discountAllocations": [{"allocatedAmountSet": self.money(one)} for one in item.discounts],
            "taxLines": [
                {
                    "rate": float(Decimal(rate) / 100),
                    "ratePercentage": float(rate),
                    "channelLiable": liable,
                    "priceSet": self.money(tax),
                }
                for rate, tax in zip(item.rates, item.taxes, strict=True)
            ],
        }

    def charge(self, type, item):
        return self.priced(item) | {"id": gid(type, item), "name": item.sku, "price": self.money(item.price)}

    def line(self, line):
        return self.priced(line) | {
            "id": gid("LineItem", line),
            "sku": line.sku,
            "name": line.sku.title() if line.sku else "Tip" if line.kind == "TIP" else "Custom item",
            "quantity": line.quantity,
            "currentQuantity": line.quantity - line.gone,
            "refundableQuantity": line.quantity - line.gone,
            "requiresShipping": line.ships,
            "isGiftCard": line.kind == "GIFT_CARD",
            "originalUnitPriceSet": self.money(line.price),
            "duties": [self.charge("Duty", line.duty)] if line.duty else [],
        }

    def transaction(self, one):
        return {
            "id": gid("OrderTransaction", one),
            "kind": one.kind,
            "status": one.status,
            "gateway": one.gateway,
            "multiCapturable": one.multi_capturable,
            "manualPaymentGateway": one.gateway in MANUAL,
            "createdAt": when(one.at),
            "processedAt": when(one.at),
            "amountSet": self.money(one.amount),
            "parentTransaction": one.parent and {"id": gid("OrderTransaction", one.parent)},
        }

    def refund(self, refund):
        def of(*kinds):
            return [sale for sale in refund.sales if sale.item.kind in kinds]

        def priced(sale):
            return self.money(-sale.amount + (0 if self.order.taxes_included else sale.tax))

        return {
            "id": gid("Refund", refund),
            "note": refund.note,
            "createdAt": when(refund.at),
            "duties": [{"originalDuty": {"id": gid("Duty", one.item)}, "amountSet": priced(one)} for one in of("DUTY")],
            "refundLineItems": [
                {
                    "quantity": -one.quantity,
                    "restockType": one.restock,
                    "lineItem": {"id": gid("LineItem", one.item)},
                    "subtotalSet": priced(one),
                    "totalTaxSet": self.money(-one.tax),
                }
                for one in of("PRODUCT", "GIFT_CARD", "TIP")
            ],
            "refundShippingLines": [
                {
                    "shippingLine": {"isRemoved": one.item.removed},
                    "subtotalAmountSet": self.money(one.tax - one.amount),
                    "taxAmountSet": self.money(-one.tax),
                }
                for one in of("SHIPPING")
            ],
            "transactions": [self.transaction(one) for one in refund.transactions],
        }

    def fulfilment(self, one):
        numbers = one.numbers or [None] * bool(one.company)
        return {
            "id": gid("Fulfillment", one),
            "status": one.status,
            "createdAt": when(one.at),
            "trackingInfo": [{"company": one.company, "number": number} for number in numbers],
            "requiresShipping": any(line.ships for line in one.units),
            "fulfillmentLineItems": [
                {"quantity": units, "lineItem": {"id": gid("LineItem", line)}} for line, units in one.units.items()
            ],
        }

    def task(self, task):
        begun = any(one.task is task for one in self.order.fulfilments)
        status = "ON_HOLD" if task.held else "IN_PROGRESS" if begun else "OPEN"
        status = status if any(task.left.values()) else "CLOSED"
        actions = {"CLOSED": [], "ON_HOLD": ["RELEASE_HOLD"]}.get(status, ["CREATE_FULFILLMENT", "HOLD", "MOVE"])
        return {
            "id": gid("FulfillmentOrder", task),
            "status": status,
            "supportedActions": [{"action": action} for action in actions],
            "deliveryMethod": {"methodType": "PICK_UP" if self.order.picked_up else "SHIPPING"},
            "assignedLocation": {"location": {"id": LOCATIONS[task.location]}},
            "lineItems": [
                {"id": task_line(task, line), "remainingQuantity": left, "lineItem": partial(self.line, line)}
                for line, left in task.left.items()
            ],
        }

    def agreement(self, one):
        return {
            "__typename": f"{one.reason.title().replace('_', '')}Agreement",
            "reason": one.reason,
            "refund": one.refund and {"id": gid("Refund", one.refund)},
            "sales": [
                {
                    "__typename": _SALES.get(sale.item.kind) or f"{sale.item.kind.title().replace('_', '')}Sale",
                    "actionType": sale.action,
                    "lineType": sale.item.kind,
                    "quantity": None if sale.item.kind == "SHIPPING" else sale.quantity,
                    "totalAmount": self.money(sale.amount),
                    "totalTaxAmount": self.money(sale.tax),
                    "lineItem": {"id": gid("LineItem", sale.item)},
                }
                for sale in one.sales
            ],
        }

    def suggested_refund(self, refundLineItems, refundShipping):
        """It has only the payments that it takes to cover what is named."""
        order, worth = self.order, 0
        for one in refundLineItems:
            line = next(line for line in order.lines if gid("LineItem", line) == one["lineItemId"])
            if one["quantity"] > line.quantity - line.gone:
                raise Failed("Quantity cannot refund more items than were purchased")
            worth += order.value(line) * one["quantity"] // line.quantity
        worth += refundShipping * sum(order.value(one) - one.value_gone for one in order.shipping)
        return {
            "shipping": {"maximumRefundableSet": self.money(sum(map(order.price_left, order.shipping)))},
            "suggestedTransactions": [
                {
                    "gateway": paid.gateway,
                    "parentTransaction": {"id": gid("OrderTransaction", paid)},
                    "maximumRefundableSet": self.money(order.refundable(paid)),
                }
                for paid, _ in split(order, worth)
            ],
        }


def task_line(task, line):
    """It has an id of its own, which is not the line item's."""
    return f"gid://shopify/FulfillmentOrderLineItem/{task.id % 10**8}{line.id % 10**8:08}"
