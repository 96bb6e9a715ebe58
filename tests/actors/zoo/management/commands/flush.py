"""Takes the place of Django's `flush` after each test that commits, which would take longer than most such tests."""

from django.core.management.commands import flush

from tests import emptying


class Command(flush.Command):
    def handle(self, **options):
        emptying.empty_tables()
