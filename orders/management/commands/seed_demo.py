from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand

from orders import demo


class Command(BaseCommand):
    help = "Add a shop called demo, with orders in every state, unless it is there."

    def handle(self, **options: Any) -> None:
        if key := demo.seed():
            self.stdout.write(f"Added the shop {demo.SLUG!r}. Its API key, shown only now:\n\n    export KEY={key}\n")
            self.stdout.write(f"The API's reference is at {settings.PUBLIC_URL}/api/v1/docs/")
