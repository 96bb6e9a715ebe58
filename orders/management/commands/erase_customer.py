from typing import Any

from django.core.management.base import CommandError, CommandParser

from orders.management.base import ShopCommand
from orders.services import erasure


class Command(ShopCommand):
    help = "Remove a customer's personal details for good. Their orders keep their states and money."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        whom = parser.add_mutually_exclusive_group(required=True)
        whom.add_argument("--email", help="erase every order with this address")
        whom.add_argument("--reference", help="erase this order, and every other with its address")

    def handle(self, email: str | None, reference: str | None, **options: Any) -> None:
        tenant = self.shop(options).slug
        if reference is None:
            erased = erasure.erase_customer(tenant, email or "", by="erase_customer")
        else:
            erased = erasure.erase_customer_of(tenant, reference, by="erase_customer")
        if not erased:
            raise CommandError("The shop has no such order.")
        self.stdout.write(f"Erased the customer of {erased:,} {'order' if erased == 1 else 'orders'}.")
