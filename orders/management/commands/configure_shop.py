import sys
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from orders.secrets import Undecryptable
from orders.services.configuration import configure


class Command(BaseCommand):
    help = "Create or update a shop, from a TOML file if one is given. docs/shops.md lists the settings."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--file", metavar="F", help="a TOML file, or - for standard input")

    def handle(self, slug: str, file: str | None, **options: Any) -> None:
        try:
            toml = "" if file is None else sys.stdin.read() if file == "-" else Path(file).read_text("utf-8-sig")
            shop, created = configure(slug, toml)
        except (OSError, ValueError, Undecryptable) as error:
            raise CommandError(error) from None
        self.stdout.write(f"{'Created' if created else 'Updated'} shop {shop.slug}.")
