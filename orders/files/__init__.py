"""Files in and out: orders, tracking numbers, stock and payments. docs/files.md describes them.

summary = Summary()
for result in load("tracking", upload, shop, name=upload.name, by="ada"):
    summary.add(result)
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from orders.files.formats.exporting import export
from orders.files.loaders.loader import Loader
from orders.files.loaders.orders import OrderLoader
from orders.files.loaders.payments import PaymentLoader
from orders.files.loaders.stock import StockLoader
from orders.files.loaders.tracking import TrackingLoader
from orders.files.loaders.unmatched import AlreadyResolved, assign, dismiss, mark_recorded, undo
from orders.files.mappings import save_mapping, saved_mapping
from orders.files.parsing.numbers import parse_money
from orders.files.parsing.sources import Source
from orders.files.results import Fate, FileError, Options, Result, Summary
from orders.models import Order, Shop, Stock

__all__ = [
    "KINDS",
    "AlreadyResolved",
    "Fate",
    "FileError",
    "Kind",
    "Options",
    "Result",
    "Summary",
    "assign",
    "dismiss",
    "export",
    "load",
    "mark_recorded",
    "parse_money",
    "save_mapping",
    "saved_mapping",
    "undo",
]


@dataclass(frozen=True)
class Kind:
    name: str
    label: str
    help: str
    #: What `Summary.line` calls the results that are done.
    done: str
    #: What a member of staff needs to load one.
    permissions: tuple[str, ...]
    #: The `Options` that it takes, besides those for reading any file.
    options: tuple[str, ...]
    loader: type[Loader]

    @property
    def fields(self) -> list[str]:
        """The keys that `Options.columns` can have."""
        return list(self.loader.layouts[-1].fields)


KINDS = {
    kind.name: kind
    for kind in [
        Kind(
            name="orders",
            label="Orders",
            help="Import orders from Orderkeep, Shopify, WooCommerce, Etsy, or any file with a row for each line.",
            done="imported",
            permissions=("orders.add_order",),
            options=("currency",),
            loader=OrderLoader,
        ),
        Kind(
            name="tracking",
            label="Tracking numbers",
            help="Ship orders from a label export, or any file with the columns reference and tracking_number.",
            done="shipped",
            permissions=(Order.actor_type.permission("ship"),),
            options=("carrier", "location"),
            loader=TrackingLoader,
        ),
        Kind(
            name="stock",
            label="Stock",
            help="Set or adjust stock from Shopify's inventory, or any file with sku, and on_hand or delta.",
            done="applied",
            permissions=(Stock.actor_type.permission("set_stock"), Stock.actor_type.permission("adjust_stock")),
            options=("location", "again"),
            loader=StockLoader,
        ),
        Kind(
            name="payments",
            label="Payments",
            help="Book a bank statement (also CAMT, MT940 or OFX), a report of Stripe or PayPal, "
            "or a courier's remittance. What is not clearly for one order is kept for staff.",
            done="booked",
            permissions=(Order.actor_type.permission("record_payment"),),
            options=("currency", "method"),
            loader=PaymentLoader,
        ),
    ]
}


def load(
    kind: str,
    source: Source,
    shop: Shop,
    *,
    name: str = "",
    options: Options | None = None,
    dry_run: bool = False,
    by: str = "",
    user_id: object = None,
    on_reading: Callable[[int], object] = lambda rows: None,
    stopped: Callable[[], bool] = lambda: False,
) -> Iterator[Result]:
    """Load a CSV or XLSX file from a path or a binary stream, as far as the results are consumed.

    The whole file is read first, while `on_reading` hears the number of rows so far. So a `FileError`
    comes before the first result, and nothing has been written. Each result is committed when it is given.
    `stopped` is asked before each batch, so that a load which is stopped has a result for all that went in.
    """
    name = Path(name or (source if isinstance(source, str | Path) else "")).name
    printable = "".join(filter(str.isprintable, name))
    return (
        KINDS[kind].loader(shop, options or Options(), printable, dry_run, by, user_id).run(source, on_reading, stopped)
    )
