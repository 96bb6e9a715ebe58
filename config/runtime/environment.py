"""django-environ, with errors that name the variable."""

import os
import re

from django.core.exceptions import ImproperlyConfigured
from environ import Env


class Environment(Env):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.ENVIRON = {name: value for name, value in os.environ.items() if value}  # An empty variable is unset.

    def number(self, name: str, default: int, least: int = 1) -> int:
        if (text := self.str(name, str(default))).isdecimal() and int(text) >= least:
            return int(text)
        raise ImproperlyConfigured(f"{name} must be a whole number, at least {least}")

    def words(self, name: str, default: str = "") -> list[str]:
        return str(self.str(name, default)).replace(",", " ").split()

    def routes(self, name: str) -> list[tuple[str, str]]:
        """Each is a pattern and its queue."""
        routes = []
        for rule in self.words(name):
            if not (parts := re.fullmatch(r"([^/=]+/[^=]+)=([^=]+)", rule)):
                raise ImproperlyConfigured(f"{name} has {rule!r}, but a rule is SHOP/JOB=QUEUE, such as acme/*=own")
            routes.append((parts[1], parts[2]))
        return routes

    def secret(self, name: str) -> str:
        """As it is. django-environ takes a value that starts with `$` for the name of another variable."""
        return self.ENVIRON.get(name, "")
