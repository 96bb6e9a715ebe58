"""Order files. An order is one message, so it is imported whole or not at all."""

from collections.abc import Iterator

from actors import execute
from orders import money
from orders.files.formats import columns, drafting, shopify
from orders.files.loaders.loader import Loader
from orders.files.parsing.reader import Reader
from orders.files.parsing.rows import KEY, Row
from orders.files.parsing.sources import Cell
from orders.files.results import Fate, FileError, Result, RowError
from orders.models import Order
from orders.models.spelling import ORDER, Spellings
from orders.refusals import DuplicateReference
from orders.rules.importing.past import Import
from orders.text import tidy
from orders.values import MOST_LINES

_THERE = "The shop has it already."


class OrderLoader(Loader):
    layouts = (shopify.LAYOUT, columns.OWN)
    most_rows = 10_000_000
    most_together = MOST_LINES + 1
    batch_rows = 2000

    _above: dict[str, Cell] = {}

    def group(self, cells: dict[str, Cell]) -> str:
        if "reference" in cells:
            self._above = cells
        elif not self._continues(cells):
            return ""
        return tidy(str(self._above["reference"]))

    def _continues(self, cells: dict[str, Cell]) -> bool:
        """A bare line under a fuller row looks like part of that order, which must not go in without it."""
        is_line = "quantity" in cells and "unit_price" in cells
        named = self._above.keys() & columns.HEAD.keys()
        return is_line and len(named) > 1 and named.isdisjoint(cells)

    def prepare(self, reader: Reader) -> None:
        if not self.options.currency and "currency" not in reader.table.columns:
            raise FileError(
                f"The file has no currency column. Name the currency with {self.options.named('currency')}."
            )

    def apply(self, groups: list[list[Row]]) -> Iterator[Result]:
        drafts: dict[str, tuple[Row, Import]] = {}
        known = Spellings(self.shop.slug).load([str(rows[0].cells.get("reference", "")) for rows in groups])
        for rows in groups:
            try:
                order = self._draft(rows)
                drafts[known.key(ORDER, rows[0].text("reference", KEY))] = rows[0], order
            except RowError as error:
                yield self.result(rows[0], Fate.REFUSED, error)
        stored = Order.objects.filter(tenant=self.shop.slug, key__in=list(drafts))
        for key, id, currency, total in stored.values_list("key", "id", "currency", "total"):
            yield self._repeated(*drafts.pop(key), id, currency, total)
        outcomes = execute([self.command(order, key) for key, (_, order) in drafts.items()], wait=60)
        for (row, order), outcome in zip(drafts.values(), outcomes, strict=True):
            if isinstance(outcome.error, DuplicateReference):
                yield self.result(row, Fate.UNCHANGED, _THERE)
            else:
                made = None if self.dry_run else outcome.id
                yield self.outcome(
                    row, outcome, order_id=made, amount=drafting.total_of(order), currency=order.currency
                )

    def _draft(self, rows: list[Row]) -> Import:
        if len(rows) > MOST_LINES:
            raise RowError(rows[-1].number, f"An order can have at most {MOST_LINES:,} lines.")
        for row in rows:
            row.check("reference", "quantity", "unit_price")
        draft = shopify.draft if rows[0].table.layout is shopify.LAYOUT else drafting.draft
        return draft(rows, drafting.Head(rows, self.options.currency), self.shop.methods)

    def _repeated(self, row: Row, order: Import, id: int, currency: str, total: int) -> Result:
        """An order that has been edited since is still the same. One that never had this total is another."""
        stated = drafting.total_of(order)
        if currency == order.currency and (total == stated or Order.history.filter(id=id, total=stated).exists()):
            return self.result(row, Fate.UNCHANGED, _THERE, order_id=id)
        ours, theirs = money.show(total, currency), money.show(stated, order.currency)
        message = f"The shop has another order with this reference, for {ours} and not {theirs}."
        return self.result(row, Fate.REFUSED, message, order_id=id)
