from typing import Any

from django.core.management.base import CommandParser

from orders.management.base import ShopCommand
from orders.models import ApiKey
from orders.scopes import Scope
from orders.services.changes import recorded


class Command(ShopCommand):
    help = "Print a new API key for a shop. Only its hash is kept, so it cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--read-only", action="store_true")
        parser.add_argument(
            "--scope",
            dest="scopes",
            action="extend",
            nargs="+",
            choices=Scope.values,
            help="what the key may do besides reading; a storefront needs `orders payments` (default: all)",
        )
        parser.add_argument("--name", default="", help="what the history calls this key's sender")

    def handle(self, **options: Any) -> None:
        record = ApiKey(shop=self.shop(options), name=options["name"][:100], read_only=options["read_only"])
        record.scopes = sorted(set(options["scopes"] or [Scope.ALL.value]))
        key = record.generate()
        with recorded(record, "the create_api_key command"):
            record.save()
        self.stdout.write(key)
