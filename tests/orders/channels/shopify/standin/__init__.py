"""A stand-in for a Shopify store. It keeps to Shopify's schema and manual, and has never been compared with a shop.

It is a `StandInStore`. Its `shop` can do much more than that asks for.
"""

from orders.channels.standin import Standing
from tests.orders.channels.shopify.standin.books import DEPOT, HOME, SERVICE, Item
from tests.orders.channels.shopify.standin.server import Server
from tests.orders.channels.shopify.standin.shop import MANUAL

__all__ = ["DEPOT", "HOME", "SERVICE", "Item", "ShopifyStandIn", "postage"]


def postage(price=490, rates=("19",), name="Standard", **more):
    return Item(name, 1, price, rates, kind="SHIPPING", **more)


class ShopifyStandIn(Server):
    def channel_settings(self):
        return {"kind": "shopify", "url": self.url, "client_id": self.client_id, "client_secret": self.webhook_secret}

    def order(self, id):
        return self.shop.orders[int(id)]

    def set_stock(self, sku, units):
        self.shop.stock(sku, units)

    def stock_of(self, sku):
        return self.shop.available[sku][HOME]

    def place(self, lines, *, payment="card"):
        items = [Item(sku, quantity, price, ("19",)) for sku, (quantity, price) in lines.items()]
        return str(self.shop.place(*items, shipping=[postage()], pay=payment.replace("pending", "processing")).id)

    def pay(self, id):
        self.shop.collect(self.order(id))

    def edit(self, id, sku, quantity):
        self.shop.edit(self.order(id), {sku: quantity})

    def cancel(self, id):
        self.shop.cancel(self.order(id), refund=False)

    def refund(self, id, *, amount=0, units=None):
        self.shop.refund(self.order(id), units or {}, amount=amount or None)

    def fulfil(self, id):
        self.shop.fulfil(self.order(id))

    def standing(self, id):
        order = self.order(id)
        refunds = [one for one in order.transactions if one.kind == "REFUND" and one.status in ("SUCCESS", "PENDING")]
        parcels = [one for one in order.fulfilments if one.status == "SUCCESS"]
        return Standing(
            number=order.name,
            total=order.outstanding + order.paid,
            paid=order.paid,
            refunds=[one.amount for one in refunds],
            paid_back=sum(one.amount for one in refunds if one.gateway not in ("cash", *MANUAL)),
            cancelled=bool(order.cancelled_at),
            tracking_numbers=[number for one in parcels for number in one.numbers],
            fulfilled=bool(parcels) and not any(map(order.unshipped, order.lines)),
        )
