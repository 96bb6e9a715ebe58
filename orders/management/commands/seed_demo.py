from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand

from orders import demo
from orders.models import Order


class Command(BaseCommand):
    help = "Add a shop called demo, with orders in every state, unless it is there."

    def handle(self, **options: Any) -> None:
        if key := demo.seed():
            self.stdout.write(f"Added the shop {demo.SLUG!r}. Its API key, shown only now:\n\n    export KEY={key}\n")
            self.stdout.write(f"The API's reference is at {settings.PUBLIC_URL}/api/v1/docs/")
        waiting = Order.objects.filter(tenant=demo.SLUG, payment_url__isnull=False).order_by("id").first()
        if waiting and settings.DEMO:
            self.stdout.write(f"Pay for order {waiting.reference} as its customer would, at {waiting.payment_url}")
