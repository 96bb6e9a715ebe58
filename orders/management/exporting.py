"""What the commands that write a file to standard output share."""

import io
import os
import sys
from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandParser

from orders.management.base import ShopCommand


class ExportCommand(ShopCommand):
    def write(self, pieces: Iterator[str], options: dict[str, Any]) -> None:
        if not options.get("stdout") and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        try:
            for text in pieces:
                self.stdout.write(text, ending="")
            self.stdout.flush()
        except BrokenPipeError:
            # The reader has had enough, as `head` does. Python would complain again when it flushes on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)


class CsvCommand(ExportCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--bom", action="store_true", help="start with the mark by which Excel knows UTF-8")
