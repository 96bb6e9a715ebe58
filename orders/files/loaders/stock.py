"""Stock files, which count (`on_hand`) or adjust (`delta`).

Neither can be repeated: a count that is set again brings back the units that have shipped since. So each
row is remembered, under its `reference` if it has one, and otherwise as part of this very file. A file
that was loaded only in part comes back corrected, so until then its rows are also remembered by its name.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

from django.utils import timezone

from actors import execute
from orders.files.formats import stock
from orders.files.loaders.loader import Loader, digest
from orders.files.parsing.doubts import Hint
from orders.files.parsing.reader import Reader
from orders.files.parsing.rows import KEY, Row
from orders.files.parsing.sources import Cell
from orders.files.results import Fate, Result, RowError
from orders.messages import AdjustStock, SetStock
from orders.models import LoadedRow, Location, Stock
from orders.models.location import ORIGINAL
from orders.models.spelling import STOCK, Spellings
from orders.services import allocation
from orders.text import loosely, tidy

#: A count that comes again after this long, or after another, may well be a new one.
_REPEAT_WITHIN = timedelta(hours=12)


@dataclass
class _Change:
    row: Row
    sku: str
    location: Location
    #: It names no location yet.
    message: SetStock | AdjustStock
    mark: str
    mark_by_name: str
    remark: str = ""

    @property
    def mark_of_sku(self) -> str:
        """Under which the SKU's latest change is remembered."""
        return _mark(self.location, self.sku)


def _mark(location: Location, *parts: object) -> str:
    """Marks outlast releases, so those of the original location are as they were before there were others."""
    return digest("stock", *parts, *([] if location.number == ORIGINAL else [location.number]))


def _figure(message: SetStock | AdjustStock) -> dict[str, int]:
    return {"on_hand": message.on_hand} if isinstance(message, SetStock) else {"delta": message.delta}


class _Wording(str):
    """A count or a change as marks have it, whatever fields the messages gain."""

    def __repr__(self) -> str:
        return str(self)


def _wording(message: SetStock | AdjustStock | None) -> _Wording | None:
    if message is None:
        return None
    ((field, units),) = _figure(message).items()
    return _Wording(f"{'SetStock' if field == 'on_hand' else 'AdjustStock'}({field}={units})")


class StockLoader(Loader):
    layouts = stock.LAYOUTS
    key_field = "sku"

    _clean = True

    def group(self, cells: dict[str, Cell]) -> str:
        return tidy(str(cells.get("sku", "")))

    def hints(self) -> list[Hint]:
        """If the column with the locations were not read, all counts would go to the first."""
        if self.options.location or not self.locations.several:
            return []
        names = {loosely(name) for one in self.locations.all for name in (one.name, one.label) if name}
        return [Hint("location", "", lambda cell: isinstance(cell, str) and loosely(cell) in names)]

    def prepare(self, reader: Reader) -> None:
        self._content, self._name = reader.digest(self._meaning), digest(self.file_name)

    def _meaning(self, row: Row) -> object:
        try:
            if stock.why_nothing(row):
                return row.cells.get("sku"), None
            parts = [(location.number, _wording(stock.message_in(part))) for location, part in self._placed(row)]
        except RowError:
            return row.cells
        return row.cells.get("sku"), parts[0][1] if [number for number, _ in parts] == [ORIGINAL] else parts

    def _placed(self, row: Row) -> list[tuple[Location, Row]]:
        """To a shop with one location, a column of that name means shelves, or places that are added up."""
        if len(self.locations.all) == 1:
            return [(self.locations.first, row)]
        row.check()
        options, placed = self.options, []
        for name, part in stock.by_location(row):
            if not (name or options.location) and "location" in row.table.columns:
                fix = f"Fill it in, or give it with {options.named('location')}."
                raise RowError(row.number, f"{row.table.heading('location')} is empty. {fix}")
            placed.append((self.location_of(row, name), part))
        return placed

    def apply(self, groups: list[list[Row]]) -> Iterator[Result]:
        for result in self._apply(groups):
            self._clean = self._clean and result.verdict != Fate.REFUSED
            yield result

    def wind_up(self) -> None:
        allocation.queue_unreserved(self.shop.slug)

    def finish(self) -> None:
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
        before = self.loaded_before(mark for one in changes for mark in (one.mark, one.mark_by_name, one.mark_of_sku))
        stocks = Stock.objects.filter(tenant=self.shop.slug, key__in=[change.sku for change in changes])
        tracked = {one.key: one for one in stocks}
        fresh, applied = [], []
        for change in changes:
            by_name = before.get(change.mark_by_name)
            earlier = before.get(change.mark) or (
                by_name if by_name and by_name.value == _wording(change.message) else None
            )
            if self.options.again or not earlier:
                fresh.append(change)
                continue
            if change.mark not in before:
                applied.append(change)
            latest = before.get(change.mark_of_sku) if change.mark in before else None
            on_hand = tracked[change.sku].at(change.location.number).on_hand if change.sku in tracked else None
            yield self._repeated(change, earlier, latest, on_hand)
        placed = [replace(change.message, location=change.location.name or None) for change in fresh]
        outcomes = execute([self.command(msg, one.sku, Stock) for one, msg in zip(fresh, placed, strict=True)])
        for change, outcome in zip(fresh, outcomes, strict=True):
            if outcome.error is None:
                applied.append(change)
            msg, where = change.message, f" at {change.location}" * self.locations.several
            said = (
                f"Set to {msg.on_hand:,}" if isinstance(msg, SetStock) else f"Changed by {msg.delta:+,}"
            ) + f"{where}."
            # A misspelt SKU shows only by this.
            said = " ".join(filter(None, [said, "The SKU is new." * (change.sku not in tracked), change.remark]))
            yield self.outcome(change.row, outcome, said, doubtful=bool(change.remark))
        self.remember({mark.digest: mark for change in applied for mark in self._marks(change)}.values())

    def _marks(self, change: _Change) -> Iterator[LoadedRow]:
        yield LoadedRow(shop=self.shop, digest=change.mark)
        yield LoadedRow(shop=self.shop, digest=change.mark_of_sku, value=change.mark)
        value = str(_wording(change.message))
        yield LoadedRow(shop=self.shop, digest=change.mark_by_name, unfinished_file=self._name, value=value)

    def _repeated(self, change: _Change, earlier: LoadedRow, latest: LoadedRow | None, on_hand: int | None) -> Result:
        said, again = self.already(earlier.loaded_at), self.options.named("again")
        overtaken = latest is not None and latest.value != change.mark
        may_be_new = overtaken or timezone.now() - earlier.loaded_at > _REPEAT_WITHIN
        is_count = isinstance(change.message, SetStock) and "reference" not in change.row.cells
        if is_count and may_be_new and change.message != SetStock(on_hand or 0):
            question = f"{said} Now {on_hand or 0:,} are on hand. If this is a new count, load it with {again}."
            return self.result(change.row, Fate.DIFFERS, question)
        return self.result(change.row, Fate.UNCHANGED, f"{said} If it is meant anew, load it with {again}.")

    def _plan(self, sku: str, rows: list[Row], changes: list[_Change]) -> Iterator[Result]:
        """The rows of one SKU."""
        filled: dict[int, list[Row]] = defaultdict(list)
        for row in rows:
            if not row.fault and (why := stock.why_nothing(row)):
                yield self.result(row, Fate.SKIPPED, why)
                continue
            try:
                for location, part in self._placed(row):
                    filled[location.number].append(part)
            except RowError as error:
                yield self.result(row, Fate.REFUSED, error)
        positions = {row.number: position for position, row in enumerate(rows)}
        for number, there in filled.items():
            if stock.from_shopify(there[0]):
                yield from self._plan_sum(sku, self.locations.by_number[number], there, changes)
            else:
                yield from self._plan_each(sku, self.locations.by_number[number], there, positions, changes)

    def _plan_each(
        self, sku: str, location: Location, filled: list[Row], positions: dict[int, int], changes: list[_Change]
    ) -> Iterator[Result]:
        clashing = len(filled) > 1 and any("on_hand" in row.cells for row in filled)
        alike: Counter[object] = Counter()
        for row in filled:
            try:
                if (message := stock.message_in(row)) is None:
                    yield self.result(row, Fate.SKIPPED, "It has no count and no change.")
                    continue
                if clashing:
                    raise _clash(row, filled)
                row.text("sku", KEY)
                reference = row.text("reference")
            except RowError as error:
                yield self.result(row, Fate.REFUSED, error)
                continue
            alike[reference, message] += 1
            mark = _mark(location, reference or self._content, sku, _figure(message), alike[reference, message])
            by_name = _mark(location, self._name, reference, sku, positions[row.number])
            changes.append(_Change(row, sku, location, message, mark, by_name))

    def _plan_sum(self, sku: str, location: Location, rows: list[Row], changes: list[_Change]) -> Iterator[Result]:
        """Shopify counts a SKU at each of its locations, which are all one to a shop that has no others."""
        try:
            for row in rows:
                row.check()
                row.text("sku", KEY)
            if len({row.cells.get("location") for row in rows}) < len(rows):
                raise _clash(rows[0], rows)
            total = sum([stock.count_in(row) or 0 for row in rows])
        except RowError as error:
            yield from (self.result(row, Fate.REFUSED, str(error)) for row in rows)
            return
        message, remark = SetStock(max(total, 0)), f"Shopify has {total:,}, so it is oversold." if total < 0 else ""
        marks = _mark(location, self._content, sku, _figure(message), 1), _mark(location, self._name, "", sku, 0)
        changes.append(_Change(rows[0], sku, location, message, *marks, remark))
        yield from (self.result(row, Fate.SKIPPED, f"It is counted with row {rows[0].number}.") for row in rows[1:])


def _clash(row: Row, rows: list[Row]) -> RowError:
    numbers = ", ".join(str(other.number) for other in rows[:10])
    return RowError(row.number, f"A SKU that is counted must have one row, and this has {numbers}.")
