import io
import os
import sys
from typing import Any

from django.core.management.base import CommandParser

from orders.files import export
from orders.management.base import ShopCommand
from orders.models import Order, Status


class Command(ShopCommand):
    help = "Write a shop's orders to standard output, as CSV that import_orders reads back."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--status", action="append", type=str.upper, choices=Status.values, help="only these")
        parser.add_argument("--bom", action="store_true", help="start with the mark by which Excel knows UTF-8")

    def handle(self, status: list[str] | None, bom: bool, **options: Any) -> None:
        orders = Order.objects.filter(tenant=self.shop(options).slug)
        if not options.get("stdout") and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        try:
            for text in export(orders.filter(status__in=status) if status else orders, bom=bom):
                self.stdout.write(text, ending="")
            self.stdout.flush()
        except BrokenPipeError:
            # The reader has had enough, as `head` does. Python would complain again when it flushes on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
