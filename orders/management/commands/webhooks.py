from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser

from orders.management.base import ShopCommand
from orders.models import Shop, WebhookEndpoint
from orders.services.changes import recorded
from orders.webhooks.delivery import EndpointDisabled
from orders.webhooks.queueing import replay, resume


class Command(ShopCommand):
    help = "Manage where a shop's events are sent. `add` and `rotate` print the signing secret, for the only time."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        for name in "list", "add", "rotate", "replay", "enable", "disable", "remove":
            super().add_arguments(action := actions.add_parser(name))
            if name != "list":
                action.add_argument("url")
        actions.choices["add"].add_argument("--event", action="append", default=[], help="by default, every type")
        actions.choices["replay"].add_argument("--after", type=int, required=True, metavar="POSITION")

    def handle(self, action: str, **options: Any) -> None:
        shop = self.shop(options)
        if action == "list":
            for listed in shop.webhook_endpoints.order_by("id"):
                state = "enabled" if listed.enabled else "disabled"
                self.stdout.write(f"{listed.url}  {state}  {' '.join(listed.event_types) or 'all events'}")
            return
        endpoint = shop.webhook_endpoints.filter(url=options["url"]).first()
        if (endpoint is None) != (action == "add"):
            raise CommandError(f"The shop has {'an' if endpoint else 'no'} endpoint at {options['url']}.")
        endpoint = endpoint or self._new(shop, options["url"], options["event"])
        if action == "replay":
            self._replay(endpoint, options["after"])
            return
        with recorded(endpoint, "the webhooks command"):
            if action == "add":
                endpoint.save()
            elif action == "rotate":
                endpoint.rotate()
            elif action == "remove":
                endpoint.delete()
            else:
                shop.webhook_endpoints.filter(id=endpoint.id).update(enabled=action == "enable")
        if action in ("add", "rotate"):
            self.stdout.write(endpoint.secret)
        elif action == "enable":
            resume(endpoint)

    def _replay(self, endpoint: WebhookEndpoint, after: int) -> None:
        try:
            self.stdout.write(f"Queued {replay(endpoint, after + 1):,} events.")
        except EndpointDisabled as refusal:
            raise CommandError(refusal) from None

    def _new(self, shop: Shop, url: str, event_types: list[str]) -> WebhookEndpoint:
        endpoint = WebhookEndpoint(shop=shop, url=url, event_types=event_types)
        try:
            endpoint.full_clean(exclude=["former_secret", "rotated_at"])
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        return endpoint
