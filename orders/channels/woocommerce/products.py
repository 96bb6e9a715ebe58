"""Products and their variations, which have endpoints of their own."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from orders.channels.base import Level, StoreRefused
from orders.channels.woocommerce.client import PAGE, Client
from orders.channels.woocommerce.payloads import Batch, Order, Product
from orders.channels.woocommerce.wording import plain


def virtual_in(api: Client, order: Order) -> set[int]:
    """A line does not say whether it ships. One whose product is gone ships if the order has any shipping."""
    by_route, sold = defaultdict(list), set()
    for line in order.line_items:
        sold.add(id := line.variation_id or line.product_id)
        if line.product_id and id not in api.products:
            by_route[_route(line.product_id if line.variation_id else 0)].append(str(id))
    for route, ids in by_route.items():
        for at in range(0, len(ids), PAGE):
            wanted = ",".join(ids[at : at + PAGE])
            found = api.get(list[Product], route, include=wanted, per_page=PAGE, _fields="id,virtual")
            api.products |= {product.id: product for product in found}
    has_shipping = order.shipping_lines or order.shipping.address_1
    return {id for id in sold if (api.products[id].virtual if id in api.products else not has_shipping)}


def levels(api: Client, skus: Collection[str]) -> Iterator[Level]:
    # The search splits at commas, and ignores case. So a SKU with a comma is asked for alone.
    searches = [[sku for sku in skus if "," not in sku], *([sku] for sku in skus if "," in sku)]
    for search in filter(None, searches):
        fields = "id,sku,parent_id,manage_stock,stock_quantity"
        for product in api.each(Product, "products", sku=",".join(search), orderby="id", _fields=fields):
            if product.sku in search and product.manage_stock is True:
                yield Level(product.sku, int(product.stock_quantity or 0), f"{product.parent_id}/{product.id}")


def set_levels(api: Client, wanted: Mapping[Level, int]) -> None:
    """WooCommerce cannot compare and set, so the nearest thing is to look again just before."""
    by_route: dict[str, dict[int, Level]] = defaultdict(dict)
    for level in levels(api, {level.sku for level in wanted}):
        if wanted.get(level, level.available) != level.available:
            parent, id = map(int, level.item.split("/"))
            by_route[_route(parent)][id] = level
    problems = []
    for route, changed in by_route.items():
        update = [{"id": id, "stock_quantity": wanted[level]} for id, level in changed.items()]
        for result in api.write(Batch, "POST", f"{route}/batch", {"update": update}).update:
            if result.error:
                problems.append(f"{changed[result.id].sku}: {plain(result.error.message)}")
    if problems:
        raise StoreRefused(f"WooCommerce did not take the stock of {' '.join(problems)}")


def _route(parent: int) -> str:
    return f"products/{parent}/variations" if parent else "products"
