"""Stock files, which count (`on_hand`) or adjust (`delta`).

Neither can be repeated: a count that is set again brings back the units that have shipped since. So each
row is remembered, under its `reference` if it has one, and otherwise as part of this very file. A file
that was loaded only in part comes back corrected, so until then its rows are also remembered by its name.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from actors import execute
from orders.files.loaders.loader import Loader, digest
from orders.files.parsing.layout import Holds, Layout
from orders.files.parsing.reader import Reader
from orders.files.parsing.rows import KEY, Row
from orders.files.parsing.sources import Cell
from orders.files.results import Fate, Result, RowError
from orders.messages import AdjustStock, SetStock
from orders.models import LoadedRow, Stock
from orders.models.spelling import STOCK, Spellings
from orders.services import allocation
from orders.text import tidy
from orders.values import MOST_UNITS

LAYOUT = Layout(
    {"sku": Holds.IDENTIFIER, "on_hand": Holds.COUNT, "delta": Holds.COUNT, "reference": Holds.IDENTIFIER},
    [("sku",), ("on_hand", "delta")],
    {
        "sku": ["sku", "variant sku", "stock code", "item code", "product code", "article number"],
        "on_hand": ["on hand", "quantity on hand", "count", "counted", "stock", "in stock", "quantity", "qty"],
        "delta": ["delta", "change", "adjustment", "received"],
        "reference": ["reference", "delivery note"],
    },
)


@dataclass
class _Change:
    row: Row
    sku: str
    message: SetStock | AdjustStock
    mark: str
    mark_by_name: str


def _message(row: Row) -> SetStock | AdjustStock | None:
    row.check("sku")
    on_hand, delta = row.count("on_hand"), row.count("delta", -MOST_UNITS)
    if on_hand is not None and delta is not None:
        raise RowError(row.number, "It has both a count and a change. Leave one out, as with --map on_hand=")
    return SetStock(on_hand) if on_hand is not None else AdjustStock(delta) if delta else None


def _meaning(row: Row) -> object:
    try:
        return row.cells.get("sku"), _message(row)
    except RowError:
        return row.cells


class StockLoader(Loader):
    layouts = (LAYOUT,)
    key_field = "sku"

    _clean = True

    def group(self, cells: dict[str, Cell]) -> str:
        return tidy(str(cells.get("sku", "")))

    def prepare(self, reader: Reader) -> None:
        self._content, self._name = reader.digest(_meaning), digest(self.file_name)

    def apply(self, groups: list[list[Row]]) -> Iterator[Result]:
        for result in self._apply(groups):
            self._clean = self._clean and result.verdict != Fate.REFUSED
            yield result

    def finish(self) -> None:
        allocation.queue_imported(self.shop.slug)
        if self._clean:
            LoadedRow.objects.filter(shop=self.shop, unfinished_file=self._name, unfinished_file__gt="").delete()

    def _apply(self, groups: list[list[Row]]) -> Iterator[Result]:
        changes: list[_Change] = []
        known = Spellings(self.shop.slug).load(skus=[str(row.cells.get("sku", "")) for rows in groups for row in rows])
        for rows in groups:
            by_key = defaultdict(list)
            for row in rows:
                by_key[known.key(STOCK, str(row.cells.get("sku", "")))].append(row)
            for sku, own in by_key.items():
                yield from self._plan(sku, own, changes)
        before = self.loaded_before(mark for change in changes for mark in (change.mark, change.mark_by_name))
        fresh, applied = [], []
        for change in changes:
            by_name = before.get(change.mark_by_name)
            earlier = before.get(change.mark) or (
                by_name if by_name and by_name.value == repr(change.message) else None
            )
            if self.options.again or not earlier:
                fresh.append(change)
                continue
            if change.mark not in before:
                applied.append(change)
            said = f"{self.already(earlier.loaded_at)} If it is meant anew, load it with --again."
            yield self.result(change.row, Fate.UNCHANGED, said)
        stocks = Stock.objects.filter(tenant=self.shop.slug, key__in=[change.sku for change in fresh])
        tracked = set(stocks.values_list("key", flat=True))
        outcomes = execute([self.command(change.message, change.sku, Stock) for change in fresh])
        for change, outcome in zip(fresh, outcomes, strict=True):
            if outcome.error is None:
                applied.append(change)
            msg = change.message
            said = f"Set to {msg.on_hand:,}." if isinstance(msg, SetStock) else f"Changed by {msg.delta:+,}."
            # A misspelt SKU shows only by this.
            yield self.outcome(change.row, outcome, said if change.sku in tracked else f"{said} The SKU is new.")
        self.remember(mark for change in applied for mark in self._marks(change))

    def _marks(self, change: _Change) -> Iterator[LoadedRow]:
        yield LoadedRow(shop=self.shop, digest=change.mark)
        value = repr(change.message)
        yield LoadedRow(shop=self.shop, digest=change.mark_by_name, unfinished_file=self._name, value=value)

    def _plan(self, sku: str, rows: list[Row], changes: list[_Change]) -> Iterator[Result]:
        """The rows of one SKU."""
        filled = [row for row in rows if "on_hand" in row.cells or "delta" in row.cells]
        clashing = len(filled) > 1 and any("on_hand" in row.cells for row in filled)
        alike: Counter[object] = Counter()
        for position, row in enumerate(rows):
            try:
                if (message := _message(row)) is None:
                    yield self.result(row, Fate.SKIPPED, "It has no count and no change.")
                    continue
                if clashing:
                    numbers = ", ".join(str(other.number) for other in filled[:10])
                    raise RowError(row.number, f"A SKU that is counted must have one row, and this has {numbers}.")
                row.text("sku", KEY)
                reference = row.text("reference")
            except RowError as error:
                yield self.result(row, Fate.REFUSED, error)
                continue
            alike[reference, message] += 1
            mark = digest("stock", reference or self._content, sku, message, alike[reference, message])
            changes.append(_Change(row, sku, message, mark, digest("stock", self._name, reference, sku, position)))
