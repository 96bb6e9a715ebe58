"""Order files. An order is one message, so it is imported whole or not at all."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from actors import Outcome, execute
from orders import messages, money
from orders.files.formats import columns, drafting, etsy, shopify, woocommerce
from orders.files.loaders import differences
from orders.files.loaders.differences import Stored
from orders.files.loaders.loader import Loader, digest
from orders.files.parsing.reader import Reader
from orders.files.parsing.rows import KEY, Row
from orders.files.parsing.sources import Cell
from orders.files.results import Fate, FileError, Result, RowError
from orders.models import LoadedRow, Order
from orders.models.spelling import ORDER, Spellings
from orders.refusals import DuplicateReference
from orders.rules.importing.past import Import, total_of
from orders.services import allocation
from orders.services.queries import execute_in_portions
from orders.status import OPEN
from orders.text import tidy
from orders.values import MOST_LINES

_THERE = "The shop has it already."
_DRAFTS = {
    shopify.LAYOUT: shopify.draft,
    etsy.LAYOUT: etsy.draft,
    woocommerce.WEBTOFFEE: woocommerce.draft,
    woocommerce.ADVANCED: woocommerce.draft,
    columns.EXPORT: drafting.draft,
    columns.OWN: drafting.draft,
}
_MAY_BE_PER_LINE = {"shipping", "tax", "discount"}
#: So many of a file's shops are remembered, which is enough to tell that it has several.
_SHOPS_NAMED = 10


class OrderLoader(Loader):
    layouts = tuple(_DRAFTS)
    most_rows = 10_000_000
    most_together = MOST_LINES + 1
    batch_rows = 2000

    _above: dict[str, Cell] = {}
    _shops: frozenset[str] = frozenset()

    def group(self, cells: dict[str, Cell]) -> str:
        if "reference" in cells:
            self._above = cells
        elif not self._continues(cells):
            return ""
        shop = str(self._above.get("shop", ""))
        if shop and shop not in self._shops and (len(self._shops) < _SHOPS_NAMED or shop == self.shop.slug):
            self._shops |= {shop}
        # The row of a line may leave out its order's shop, so this shop's rows go by their reference alone.
        elsewhere = f"\n{shop}" if shop not in ("", self.shop.slug) else ""
        return tidy(str(self._above["reference"])) + elsewhere

    def _continues(self, cells: dict[str, Cell]) -> bool:
        """A bare line under a fuller row looks like part of that order, which must not go in without it."""
        is_line = "quantity" in cells and ("unit_price" in cells or "line_total" in cells)
        named = self._above.keys() & columns.HEAD.keys()
        return is_line and len(named) > 1 and named.isdisjoint(cells)

    def prepare(self, reader: Reader) -> None:
        named = self.options.named
        if not self.options.currency and "currency" not in reader.table.columns:
            raise FileError(f"The file has no currency column. Name the currency with {named('currency')}.")
        if reader.table.layout is columns.OWN and (sums := reader.table.columns.keys() & _MAY_BE_PER_LINE):
            drafting.check_whose_amounts((rows for rows, _ in reader.groups(self.most_together)), sorted(sums))
        if len(self._shops) > 1 and self.shop.slug not in self._shops:
            raise FileError(
                f"The file has orders of {', '.join(map(repr, sorted(self._shops)))}, and none of {self.shop.slug!r}. "
                f"Make a file for each shop, or take them all with {named('map', 'shop=')}."
            )

    def apply(self, groups: list[list[Row]]) -> Iterator[Result]:
        drafts: dict[str, tuple[Row, Import]] = {}
        known = Spellings(self.shop.slug).load([str(rows[0].cells.get("reference", "")) for rows in groups])
        for rows in groups:
            if len(self._shops) > 1 and rows[0].cells.get("shop", self.shop.slug) != self.shop.slug:
                yield self.result(rows[0], Fate.SKIPPED, "It is an order of another shop.")
                continue
            try:
                order = self._draft(rows)
                drafts[known.key(ORDER, rows[0].text("reference", KEY))] = rows[0], order
            except RowError as error:
                yield self.result(rows[0], Fate.REFUSED, error)
        stored = differences.stored_orders(self.shop.slug, drafts)
        yield from self._compare([(ours, *drafts.pop(ours.key)) for ours in stored])
        commands = [replace(self.command(order, key), view=_standing) for key, (_, order) in drafts.items()]
        for (row, order), outcome in zip(drafts.values(), execute(commands, wait=60), strict=True):
            yield self._imported(row, order, outcome)

    def wind_up(self) -> None:
        allocation.queue_unreserved(self.shop.slug)

    def _draft(self, rows: list[Row]) -> Import:
        if len(rows) > MOST_LINES:
            raise RowError(rows[-1].number, f"An order can have at most {MOST_LINES:,} lines.")
        for row in rows:
            row.check("reference")
        return _DRAFTS[rows[0].table.layout](rows, drafting.Head(rows, self.options.currency), self.shop.methods)

    def _imported(self, row: Row, order: Import, outcome: Outcome) -> Result:
        if isinstance(outcome.error, DuplicateReference):
            return self.result(row, Fate.UNCHANGED, _THERE)
        if outcome.error:
            return self.outcome(row, outcome)
        due, remark = msgspec.json.decode(outcome.view)
        made, sums = None if self.dry_run else outcome.id, {"amount": total_of(order), "currency": order.currency}
        return self.outcome(row, outcome, remark, order_id=made, doubtful=bool(remark), due=due, **sums)

    def _compare(self, repeated: list[tuple[Stored, Row, Import]]) -> Iterator[Result]:
        """An open order that has moved on elsewhere is held. Which side is right is for staff to say."""
        to_hold: dict[str, tuple[Stored, Row, str]] = {}
        for ours, row, theirs in repeated:
            if not differences.is_same_order(ours, theirs):
                here, there = money.show(ours.total, ours.currency), money.show(total_of(theirs), theirs.currency)
                said = f"The shop has another order with this reference, for {here} and not {there}."
                yield self.result(row, Fate.REFUSED, said, order_id=ours.id)
            elif not (found := differences.between(ours, theirs)):
                yield self.result(row, Fate.UNCHANGED, _THERE, order_id=ours.id)
            elif ours.status in OPEN:
                news = theirs.status, theirs.paid, theirs.refunded, theirs.lines, theirs.past
                to_hold[digest("differs", ours.key, news)] = ours, row, ", ".join(found)
            else:
                said = f"The file shows {', '.join(found)}. The order is {ours.status}, and was left as it is."
                yield self.result(row, Fate.DIFFERS, said, order_id=ours.id)
        if to_hold:
            yield from self._hold(to_hold)

    def _hold(self, orders: dict[str, tuple[Stored, Row, str]]) -> Iterator[Result]:
        """Once for each piece of news, so that loading the file again does not undo a release by staff."""
        for mark in self.loaded_before(orders):
            ours, row, found = orders.pop(mark)
            said = f"The file shows {found}. The order has been held for this before."
            yield self.result(row, Fate.DIFFERS, said, order_id=ours.id)
        holds = [
            self.command(messages.Hold(f"A later export shows {found}."), ours.key)
            for ours, _, found in orders.values()
        ]
        outcomes = execute_in_portions(holds, [ours.id for ours, _, _ in orders.values()])
        held = []
        for (mark, (ours, row, found)), outcome in zip(orders.items(), outcomes, strict=True):
            said = f"The file shows {found}. {outcome.error or 'That puts the order on hold.'}"
            yield self.result(row, Fate.DIFFERS, said, order_id=ours.id)
            if outcome.error is None:
                held.append(LoadedRow(shop=self.shop, digest=mark))
        self.remember(held)


def _standing(order: Order) -> tuple[int, str]:
    """What is due, and what staff should know of it."""
    remarks = [f"On hold: {hold.reason}" for hold in order.open_holds]
    if order.owed:
        remarks.append(f"{money.show(order.owed, order.currency)} is owed to the customer.")
    return order.due, " ".join(remarks)
