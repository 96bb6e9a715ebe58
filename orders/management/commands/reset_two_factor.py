from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser

from orders.services.accounts import reset_two_factor
from orders.services.changes import recorded


class Command(BaseCommand):
    help = "Let someone who has lost their phone and recovery codes sign in with their password, and set up anew."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, username: str, **options: Any) -> None:
        if (user := User.objects.filter(username=username).first()) is None:
            raise CommandError(f"There is no user {username!r}.")
        with recorded(user, "the reset_two_factor command"):
            had = reset_two_factor(user)
        self.stdout.write(f"{username} {'now signs' if had else 'already signed'} in with a password alone.")
