from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from config import backups


class Command(BaseCommand):
    help = "Writes a consistent backup to a new folder. Orderkeep can go on running."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path)

    def handle(self, *args: Any, folder: Path, **options: Any) -> None:
        try:
            backups.back_up(folder)
        except OSError as error:
            raise CommandError(error) from error
        key = "It holds the secret key too." if backups.key_is_generated() else "Keep SECRET_KEY too: it is not in it."
        self.stdout.write(f"Backed up to {folder}. {key}")
