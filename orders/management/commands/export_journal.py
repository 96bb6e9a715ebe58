from contextlib import closing
from datetime import date
from typing import Any

from django.core.management.base import CommandError, CommandParser

from orders.files.formats import month_end
from orders.management.exporting import CsvCommand
from orders.month_end.period import Period


class Command(CsvCommand):
    help = "Write a shop's journal to standard output as CSV, one row for each entry. Days are in the shop's time zone."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--from", metavar="DAY", help="the first day, as 2026-01-01")
        parser.add_argument("--to", metavar="DAY", help="the last day, which is included")
        parser.add_argument("--summary", action="store_true", help="write the month-end figures, with open balances")

    def handle(self, summary: bool, bom: bool, **options: Any) -> None:
        try:
            period = Period(self.shop(options), _day("from", options), _day("to", options))
        except ValueError as error:
            raise CommandError(error) from None
        # If the reader stops early, the transaction must end before Django closes its connection.
        with closing((month_end.summary if summary else month_end.journal)(period, bom=bom)) as pieces:
            self.write(pieces, options)


def _day(option: str, options: dict[str, Any]) -> date | None:
    if (given := options[option]) is None:
        return None
    try:
        year, month, day = map(int, str(given).split("-"))
        return date(year, month, day)
    except (ValueError, OverflowError):
        raise CommandError(f"--{option} {given!r} is not a day. Write it as 2026-01-31.") from None
