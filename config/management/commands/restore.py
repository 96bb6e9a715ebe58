from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from config import backups


class Command(BaseCommand):
    help = "Loads a backup into a new data folder or an empty database."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path)
        parser.add_argument("--without-key", action="store_true", help="Go on although its SECRET_KEY is lost.")

    def handle(self, *args: Any, folder: Path, without_key: bool, **options: Any) -> None:
        try:
            backups.restore(folder, without_key=without_key)
        except OSError as error:
            raise CommandError(error) from error
        self.stdout.write("Restored. Run `orderkeep migrate` and `orderkeep audit`, and then start Orderkeep.")
