"""What the commands about one customer share."""

from typing import Any

from django.core.management.base import CommandError, CommandParser

from orders.management.base import ShopCommand
from orders.services import erasure
from orders.services.erasure.traces import Findings


class CustomerCommand(ShopCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        whom = parser.add_mutually_exclusive_group(required=True)
        whom.add_argument("--email", help="the customer of every order with this address")
        whom.add_argument("--reference", help="the customer of this order, and of every other with its address")

    def findings(self, options: dict[str, Any]) -> Findings:
        email, reference = options["email"] or "", options["reference"] or ""
        if not (findings := erasure.find(self.shop(options).slug, email=email, reference=reference)).traces:
            raise CommandError("No such customer. The shop has no such order, and nothing else with that address.")
        return findings
