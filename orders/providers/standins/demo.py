"""Runs the stand-ins for the demo shop. They live in the beat process, as there is only one of that."""

import json
import secrets
import socket
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from django.conf import settings

from orders.models import ProviderAccount, Shop
from orders.providers.standins import EasyPostStandIn, StripeStandIn
from orders.providers.standins.server import StandIn

S = TypeVar("S", bound=StandIn)

_KINDS: dict[str, type[StandIn]] = {"stripe": StripeStandIn, "easypost": EasyPostStandIn}
#: It tells the accounts that were made here from a user's own.
KEY_PREFIX = "stand_in_"


def connect(shop: Shop) -> None:
    """Give the shop an account with each stand-in, unless it has one with that provider."""
    for provider in _KINDS:
        with socket.create_server(("127.0.0.1", 0)) as free:
            base = f"http://127.0.0.1:{free.getsockname()[1]}"
        values = {"api_key": KEY_PREFIX + secrets.token_hex(16), "webhook_secret": secrets.token_hex(16)}
        ProviderAccount.objects.get_or_create(shop=shop, provider=provider, defaults=values | {"api_base": base})


def start(shop: str, web: str) -> None:
    """They run until this process ends."""
    for account in ProviderAccount.objects.filter(shop=shop, provider__in=_KINDS):
        if account.api_key.startswith(KEY_PREFIX):
            _start(account, f"{web}/webhooks/{account.provider}/{shop}/")


def _start(account: ProviderAccount, webhook_url: str) -> None:
    stand_in = listening(
        _KINDS[account.provider], account.api_key, account.webhook_secret, webhook_url, account.api_base
    )
    ProviderAccount.objects.filter(id=account.id).update(api_base=stand_in.url)
    recall(stand_in, account.provider)
    run(stand_in, account.provider)


def listening(kind: type[S], key: str, webhook_secret: str, webhook_url: str, last_address: str) -> S:
    """On the port that it had, if that is free."""
    try:
        return kind(key, webhook_secret, webhook_url, port=urlsplit(last_address).port or 0)
    except OSError:
        return kind(key, webhook_secret, webhook_url)


def _memory(name: str) -> Path:
    return Path(settings.DATA_DIR, f"stand-in-{name}.json")


def recall(stand_in: StandIn, name: str) -> None:
    """It remembers its payments, so that they can be refunded after a restart."""
    with suppress(OSError, ValueError):
        stand_in.objects.update(json.loads(_memory(name).read_text()))


def run(stand_in: StandIn, name: str) -> None:
    memory, saved = _memory(name), ""

    def remember() -> None:
        nonlocal saved
        with stand_in.lock:
            state = json.dumps(stand_in.objects)
        if state != saved:
            memory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            memory.write_text(saved := state)

    stand_in.serve()
    stand_in.run_by_itself(remember)
