from typing import Any

from django.core.management import BaseCommand, CommandParser

from config import backups


class Command(BaseCommand):
    help = (
        "Moves ids and feed positions past those that a restore has lost. `restore` does this by itself. "
        "Run it after pg_restore, a point-in-time recovery or a failover that lost commits, before starting Orderkeep."
    )
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--above", type=int, default=0, metavar="ID", help="Also go past this order id.")

    def handle(self, *args: Any, above: int, **options: Any) -> None:
        self.stdout.write(f"New orders get ids above {backups.after_restore(above)}.")
