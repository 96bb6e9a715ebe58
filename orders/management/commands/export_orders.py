from typing import Any

from django.core.management.base import CommandParser

from orders.files import export
from orders.management.exporting import CsvCommand
from orders.models import Order, Status


class Command(CsvCommand):
    help = "Write a shop's orders to standard output, as CSV that import_orders reads back."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--status", action="append", type=str.upper, choices=Status.values, help="only these")

    def handle(self, status: list[str] | None, bom: bool, **options: Any) -> None:
        orders = Order.objects.filter(tenant=self.shop(options).slug)
        self.write(export(orders.filter(status__in=status) if status else orders, bom=bom), options)
