from typing import Any

from django.core.management.base import BaseCommand, CommandError

from orders.secrets import Undecryptable, reencrypt


class Command(BaseCommand):
    help = "Encrypt the stored secrets with the present SECRET_KEY, so that SECRET_KEY_FALLBACKS can be emptied."

    def handle(self, **options: Any) -> None:
        try:
            self.stdout.write(f"Encrypted the secrets of {reencrypt()} rows again.")
        except Undecryptable as error:
            raise CommandError(error) from None
