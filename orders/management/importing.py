"""What the commands that load a file share."""

import sys
from dataclasses import fields
from typing import Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from orders import files
from orders.files import Fate
from orders.management.base import ShopCommand
from orders.models import Shop

_FAILURES = (Fate.REFUSED, Fate.DIFFERS)
_OWN_OPTIONS: dict[str, dict[str, Any]] = {
    "currency": {"metavar": "C", "help": "the currency of rows that name none"},
    "carrier": {"help": "the carrier of rows that name none"},
    "location": {"help": "where the parcels left, or the location of stock rows that name none"},
    "method": {"help": "what the payments are booked as (default: transfer)"},
    "again": {"action": "store_true", "help": "apply rows although they have been loaded before"},
}


class ImportCommand(ShopCommand):
    kind: files.Kind
    #: The results that get a line each. With -v 2, all do.
    listed = tuple(Fate)

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.description = self.kind.help
        parser.add_argument("file", help="a CSV or XLSX file, or - for standard input")
        for name in self.kind.options:
            parser.add_argument(f"--{name}", **_OWN_OPTIONS[name])
        parser.add_argument(
            "--map",
            action="append",
            default=[],
            metavar="FIELD=COLUMN",
            help="the column that holds a field, by its heading or as #3; FIELD= leaves it out. "
            f"Fields: {', '.join(self.kind.fields)}",
        )
        parser.add_argument("--ignore", action="append", metavar="COLUMN", help="a column that is of no consequence")
        parser.add_argument("--mapping", metavar="NAME", help="start from the options that were saved under this name")
        parser.add_argument("--save-mapping", metavar="NAME", help="save these options, also in a dry run")
        parser.add_argument("--dry-run", action="store_true", help="report what would happen, and change nothing")
        parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
        parser.add_argument("--dates", choices=["dmy", "mdy", "ymd"], help="the order of a date such as 01/02/24")
        parser.add_argument("--encoding", help="of a CSV file that is neither UTF-8 nor UTF-16, such as cp1252")
        parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")

    def handle(self, file: str, dry_run: bool, verbosity: int, **options: Any) -> None:
        shop = self.shop(options)
        try:
            saved = files.saved_mapping(shop, self.kind.name, options["mapping"]) if options["mapping"] else {}
            summary = self._load(file, shop, reading := _options(options, saved), dry_run, verbosity)
            if options["save_mapping"]:
                files.save_mapping(shop, self.kind.name, options["save_mapping"], reading)
        except files.FileError as error:
            raise CommandError(error) from None
        self.stdout.write("Dry run, nothing was changed: " * dry_run + summary.line(self.kind.done))
        if any(summary.counts[verdict] for verdict in _FAILURES):
            sys.exit(1)

    def _load(self, file: str, shop: Shop, options: files.Options, dry_run: bool, verbosity: int) -> files.Summary:
        summary = files.Summary()
        with tqdm(desc="Reading", unit=" rows", leave=False, disable=None if verbosity else True) as bar:
            results = files.load(
                self.kind.name,
                sys.stdin.buffer if file == "-" else file,
                shop,
                options=options,
                dry_run=dry_run,
                by=f"import_{self.kind.name}",
                on_reading=lambda rows: bar.update(rows - bar.n),
            )
            for result in results:
                if not summary.counts:
                    if verbosity:
                        bar.clear()
                        self.stdout.write(f"Read as {result.format}.")
                    bar.set_description("Checking" if dry_run else "Loading", refresh=False)
                    bar.reset(result.rows_total)
                summary.add(result)
                if self._is_shown(result, verbosity):
                    bar.clear()
                    self.stdout.write(str(result))
                bar.update(result.rows_done - bar.n)
        return summary

    def _is_shown(self, result: files.Result, verbosity: int) -> bool:
        notable = result.doubtful or result.verdict in self.listed
        return result.verdict in _FAILURES or verbosity > 1 or (verbosity == 1 and notable)


def _options(given: dict[str, Any], saved: dict[str, Any]) -> files.Options:
    columns = dict(saved.get("columns", {}))
    for pair in given["map"]:
        field, equals, column = pair.partition("=")
        if not equals:
            raise CommandError(f"--map takes FIELD=COLUMN, such as reference=InvoiceNo, and not {pair!r}.")
        columns[field.strip()] = column
    stated = {field.name: given[field.name] for field in fields(files.Options) if given.get(field.name)}
    ignore = [*saved.get("ignore", []), *stated.get("ignore", [])]
    merged: dict[str, Any] = saved | stated | {"columns": columns, "ignore": ignore}
    return files.Options(**merged)
