"""Runs a file through the write path, a batch at a time."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar

import msgspec
from django.db import transaction

from actors import Command, Invalid, Message, Outcome, Refused
from orders.files.parsing.doubts import Hint
from orders.files.parsing.header import find_table
from orders.files.parsing.layout import Layout, Table
from orders.files.parsing.reader import Reader
from orders.files.parsing.rows import KEY, SHORT, Row, currency_code
from orders.files.parsing.sources import Cell, Source, grids
from orders.files.parsing.spool import Spool
from orders.files.results import Fate, FileError, Options, Result, RowError
from orders.models import LoadedRow, Order, Shop
from orders.models.location import Location, Locations, locations_of
from orders.refusals import in_plain_words

log = logging.getLogger(__name__)


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:32]


@dataclass
class Loader(ABC):
    """A subclass says what its file looks like, which rows belong together, and what a batch of them does."""

    layouts: ClassVar[Sequence[Layout]]
    #: The field that a row's result is known by.
    key_field: ClassVar[str] = "reference"
    most_rows: ClassVar[int] = 100_000
    #: A group is cut off after so many rows.
    most_together: ClassVar[int] = most_rows
    batch_rows: ClassVar[int] = 500

    shop: Shop
    options: Options
    file_name: str
    dry_run: bool
    by: str
    user_id: object

    @cached_property
    def locations(self) -> Locations:
        return locations_of(self.shop.slug)

    @abstractmethod
    def group(self, cells: dict[str, Cell]) -> str:
        """Rows with the same answer are applied together. With an empty one, a row is on its own."""

    @abstractmethod
    def apply(self, groups: list[list[Row]]) -> Iterable[Result]:
        """Runs in one transaction, which a dry run rolls back."""

    @contextmanager
    def table_in(self, source: Source) -> Iterator[Table]:
        with grids(source, self.options) as views:
            yield find_table(views, self.layouts, self.options)

    def hints(self) -> list[Hint]:
        """What gives away an unread column that matters in this shop, beyond the layout's own doubts."""
        return []

    def location_of(self, row: Row, name: str) -> Location:
        """The one that a row names, or else that of the options."""
        try:
            return self.locations.named(name or self.options.location, closed_too=True)
        except Invalid as error:
            column = row.table.heading("location") if "location" in row.table.columns else name
            fix = f"Give one that label, or leave the column out with {self.options.named('ignore', column)}."
            raise RowError(row.number, f"{error.details['errors']['location'][0]} {fix}") from None

    def prepare(self, reader: Reader) -> None:  # noqa: B027
        """The last chance to raise FileError."""

    def finish(self) -> None:  # noqa: B027
        """Every row has had its result."""

    def wind_up(self) -> None:  # noqa: B027
        """No more rows will be applied, whether the file has ended or the load was stopped."""

    def run(self, source: Source, on_reading: Callable[[int], object], stopped: Callable[[], bool]) -> Iterator[Result]:
        self._check_options()
        with closing(Spool()) as spool:
            with self.table_in(source) as table:
                reader = Reader(table, spool, self.shop.zone, self.options, self.hints())
                reader.take_in(self.group, self.most_rows, on_reading)
            self.prepare(reader)
            for batch, done in self._batches(reader):
                if stopped():
                    break
                with transaction.atomic():
                    results = sorted(self.apply(batch), key=lambda result: result.row)
                    transaction.set_rollback(self.dry_run)
                # Only now, so that a slow caller holds no lock and sees nothing that is not committed.
                for result in results:
                    result.format, result.rows_done, result.rows_total = table.layout.name, done, reader.count
                    yield result
            else:
                if not self.dry_run:
                    self.finish()
            if not self.dry_run:
                self.wind_up()
            if reader.sum_row and not stopped():
                result = Result(reader.sum_row, "", Fate.SKIPPED, "It is a sum.", format=table.layout.name)
                result.rows_done = result.rows_total = reader.count
                yield result

    def _check_options(self) -> None:
        for name, check in ("currency", currency_code), ("carrier", SHORT), ("method", KEY):
            try:
                if (value := getattr(self.options, name)) or name == "method":
                    check(value)
            except ValueError as error:
                raise FileError(f"{self.options.named(name)} {value!r}: {error}") from None
        try:
            self.locations.named(self.options.location)
        except Invalid as error:
            raise FileError(f"{self.options.named('location')}: {error.details['errors']['location'][0]}") from None

    def _batches(self, reader: Reader) -> Iterator[tuple[list[list[Row]], int]]:
        batch: list[list[Row]] = []
        done = sent = 0
        for rows, count in reader.groups(self.most_together):
            batch.append(rows)
            done += count
            if done - sent >= self.batch_rows or done == reader.count:
                yield batch, done
                batch, sent = [], done

    def command(self, message: Message, key: str, model: Any = Order) -> Command:
        reason = f"From the file {self.file_name}." if self.file_name else "From a file."
        return Command(model, message, tenant=self.shop.slug, key=key, by=self.by, user_id=self.user_id, reason=reason)

    def result(self, row: Row, verdict: Fate, message: object = "", **more: Any) -> Result:
        number = message.row if isinstance(message, RowError) else row.number
        key = "".join(filter(str.isprintable, str(row.cells.get(self.key_field, ""))[:200]))
        return Result(number, key, verdict, str(message), **more)

    def outcome(self, row: Row, outcome: Outcome, message: str = "", **more: Any) -> Result:
        if outcome.error is None:
            return self.result(row, Fate.DONE, message, **more)
        if not isinstance(outcome.error, Refused):
            log.error("Row %s of %s failed.", row.number, self.file_name, exc_info=outcome.error)
        return self.result(row, Fate.REFUSED, in_plain_words(outcome.error), order_id=more.get("order_id"))

    def loaded_before(self, digests: Iterable[str]) -> dict[str, LoadedRow]:
        """Which of these have been applied. Other files of the shop wait until this batch has ended."""
        Shop.objects.select_for_update(no_key=True).get(pk=self.shop.pk)
        return {row.digest: row for row in LoadedRow.objects.filter(shop=self.shop, digest__in=list(digests))}

    def remember(self, rows: Iterable[LoadedRow]) -> None:
        LoadedRow.objects.bulk_create(
            rows, update_conflicts=True, unique_fields=["shop", "digest"], update_fields=["value", "loaded_at"]
        )

    def already(self, at: datetime) -> str:
        return f"It was loaded on {at.astimezone(self.shop.zone):%Y-%m-%d at %H:%M}."
