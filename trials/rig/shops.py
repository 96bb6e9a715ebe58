"""The trial's shops. Run as a program, it opens those it is given, and prints each one's API key and secret."""

import io
import json
import sys
from tempfile import NamedTemporaryFile

import django
from django.core.management import call_command

#: The event types that each shop's endpoint takes, where none means all. Bulk work goes to the second.
SHOPS: dict[str, tuple[str, ...]] = {"boutique": (), "wholesale": ("order.cancelled",)}
#: It is kept apart from the load, since restores lose some of its orders. Its endpoint takes all events.
CARD_SHOP = "cards"
_MAIL_KINDS = "payment_request", "reminder", "paid", "shipped", "cancelled", "refund"


def _open(shop: str, settings: str, receiver: str) -> tuple[str, str]:
    with NamedTemporaryFile("w") as toml:
        toml.write(settings)
        toml.writelines(f'[mail.{kind}]\nsubject = "{shop} {kind} {{{{ reference }}}}"\n' for kind in _MAIL_KINDS)
        toml.flush()
        _output("configure_shop", shop, f"--file={toml.name}")
    events = [f"--event={name}" for name in SHOPS.get(shop, ())]
    secret = _output("webhooks", "add", f"{receiver}/{shop}", f"--shop={shop}", *events)
    return _output("create_api_key", f"--shop={shop}"), secret


def _output(*arguments: str) -> str:
    call_command(*arguments, stdout=(output := io.StringIO()))
    return output.getvalue().strip()


if __name__ == "__main__":
    django.setup()
    print(json.dumps({shop: _open(shop, settings, sys.argv[1]) for shop, settings in json.load(sys.stdin).items()}))
