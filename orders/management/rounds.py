"""What the commands that ask providers share."""

from abc import ABC, abstractmethod
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from orders.management.base import ShopCommand
from orders.models import IncomingMessage
from orders.providers.watching import Round


class RoundCommand(ShopCommand, ABC):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--shop", metavar="SLUG", help="only this shop")

    @abstractmethod
    def run(self, round: Round, options: dict[str, Any]) -> None: ...

    def handle(self, **options: Any) -> None:
        round, start = Round(options["shop"] and self.shop(options).slug, everything=True), timezone.now()
        self.run(round, options)
        found = IncomingMessage.objects.filter(
            shop__in=round.accounts.values("shop"),
            source__in=[IncomingMessage.Source.POLL, IncomingMessage.Source.RECONCILIATION],
            status=IncomingMessage.Status.APPLIED,
            received_at__gte=start,
        )
        for shop, order, kind, subject in found.order_by("id").values_list("shop", "order__key", "kind", "subject"):
            self.stdout.write(f"{shop}: order {order}: {kind} {subject}")
        self.stdout.write(f"Checked: {round.checked}. Applied: {found.count()}.")
        if round.failures:
            raise CommandError(f"{len(round.failures)} could not be checked. The first was {round.failures[0]}")
