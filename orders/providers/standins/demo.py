"""Runs the stand-ins for the demo shop. They live in the beat process, as there is only one of that."""

import json
import secrets
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings

from orders.models import ProviderAccount, Shop
from orders.providers.standins import EasyPostStandIn, StripeStandIn
from orders.providers.standins.server import StandIn

_KINDS: dict[str, type[StandIn]] = {"stripe": StripeStandIn, "easypost": EasyPostStandIn}
#: It tells the accounts that were made here from a user's own.
_KEY_PREFIX = "stand_in_"


def connect(shop: Shop) -> None:
    """Give the shop an account with each stand-in, unless it has one with that provider."""
    for provider in _KINDS:
        with socket.create_server(("127.0.0.1", 0)) as free:
            base = f"http://127.0.0.1:{free.getsockname()[1]}"
        values = {"api_key": _KEY_PREFIX + secrets.token_hex(16), "webhook_secret": secrets.token_hex(16)}
        ProviderAccount.objects.get_or_create(shop=shop, provider=provider, defaults=values | {"api_base": base})


def start(shop: str, web: str) -> None:
    """They run until this process ends."""
    for account in ProviderAccount.objects.filter(shop=shop, provider__in=_KINDS):
        if account.api_key.startswith(_KEY_PREFIX):
            _start(account, f"{web}/webhooks/{account.provider}/{shop}/")


def _start(account: ProviderAccount, webhook_url: str) -> None:
    kind, values = _KINDS[account.provider], (account.api_key, account.webhook_secret, webhook_url)
    try:
        stand_in = kind(*values, port=urlsplit(account.api_base).port or 0)
    except OSError:
        stand_in = kind(*values)
    ProviderAccount.objects.filter(id=account.id).update(api_base=stand_in.url)
    # It remembers its payments, so that they can be refunded after a restart.
    memory = Path(settings.DATA_DIR, f"stand-in-{account.provider}.json")
    with suppress(OSError, ValueError):
        stand_in.objects.update(json.loads(memory.read_text()))
    saved = ""

    def remember() -> None:
        nonlocal saved
        with stand_in.lock:
            state = json.dumps(stand_in.objects)
        if state != saved:
            memory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            memory.write_text(saved := state)

    stand_in.serve()
    stand_in.run_by_itself(remember)
