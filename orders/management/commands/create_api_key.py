from typing import Any

from django.core.management.base import CommandError, CommandParser

from actors import Invalid
from orders.management.base import ShopCommand
from orders.models import ApiKey, Location
from orders.models.location import locations_of
from orders.scopes import OF_A_WAREHOUSE, Scope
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
        parser.add_argument("--location", help="make it the key of the warehouse there, which sees only its own work")
        parser.add_argument("--name", default="", help="what the history calls this key's sender")

    def handle(self, **options: Any) -> None:
        record = ApiKey(shop=self.shop(options), name=options["name"][:100], read_only=options["read_only"])
        usual: tuple[str, ...] = (Scope.ALL.value,)
        if options["location"] is not None:
            record.location, usual = _location(record.shop_id, options["location"]), OF_A_WAREHOUSE
            if not set(options["scopes"] or ()) <= set(usual):
                raise CommandError(f"A warehouse's key can have only the scopes {' and '.join(usual)}.")
        record.scopes = sorted(set(options["scopes"] or usual))
        key = record.generate()
        with recorded(record, "the create_api_key command"):
            record.save()
        self.stdout.write(key)


def _location(shop: str, name: str) -> Location:
    if not name:
        raise CommandError("--location needs the name of one.")
    try:
        return locations_of(shop).named(name)
    except Invalid as error:
        raise CommandError(error) from None
