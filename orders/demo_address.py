"""The address of the demo's store. It is the one private address that a channel may call by default."""

from pathlib import Path

from django.conf import settings


def file() -> Path:
    """It is not in the database, so no form can name another."""
    return Path(settings.DATA_DIR, "stand-in-store.address")


def covers(url: str) -> bool:
    return bool(settings.DEMO) and file().exists() and f"{url}/".startswith(f"{file().read_text()}/")
