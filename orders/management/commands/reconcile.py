from datetime import timedelta
from typing import Any

from django.core.management.base import CommandParser

from orders.management.rounds import RoundCommand
from orders.providers import upkeep
from orders.providers.watching import Round


class Command(RoundCommand):
    help = "Find the charges, refunds and disputes that a payment provider has and the orders lack, and book them."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--days", type=int, choices=range(31), default=0, metavar="0-30", help="also look this far back"
        )

    def run(self, round: Round, options: dict[str, Any]) -> None:
        upkeep.reconcile(round, timedelta(days=options["days"]))
