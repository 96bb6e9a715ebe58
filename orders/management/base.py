"""What the commands that work on one shop share."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from orders.models import Shop


class ShopCommand(BaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--shop", required=True, metavar="SLUG")

    def shop(self, options: dict[str, Any]) -> Shop:
        try:
            return Shop.objects.get(slug=options["shop"])
        except Shop.DoesNotExist:
            known = ", ".join(Shop.objects.order_by("slug").values_list("slug", flat=True)[:20]) or "none"
            raise CommandError(
                f"There is no shop {options['shop']!r} (known: {known}). configure_shop makes one."
            ) from None
