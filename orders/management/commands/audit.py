from typing import Any

from django.core.management.base import BaseCommand, CommandError

from orders.services.audit import audit


class Command(BaseCommand):
    help = "Check that history, money, quantities and stock add up. Exits 1, naming each row that does not."

    def handle(self, **options: Any) -> None:
        faults = 0
        for finding in audit():
            self.stdout.write(finding)
            faults += 1
        if faults:
            raise CommandError(f"{faults:,} {'fault' if faults == 1 else 'faults'} found.")
        self.stdout.write("Everything adds up.")
