"""The data folder: where it is, and the secrets generated in it."""

import os
import secrets
from pathlib import Path

from platformdirs import user_data_path

from config.runtime.locks import locked


def default_folder() -> Path:
    checkout = Path(__file__).resolve().parents[2]
    return checkout / ".data" if (checkout / "manage.py").exists() else user_data_path("orderkeep")


def create(folder: Path) -> None:
    # Root runs PostgreSQL as another account, which has to pass through. Everything inside is private by itself.
    folder.mkdir(mode=0o711 if os.geteuid() == 0 else 0o700, parents=True, exist_ok=True)


def secret_key(folder: Path) -> str:
    create(folder)
    path = folder / "secret_key"
    with locked(path):  # Processes that start together must agree on one key.
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()
