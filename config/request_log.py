"""A request's id and its line in the log, whether the application answers it or the server refuses it."""

import logging
import random
import re

logger = logging.getLogger("config.requests")

_is_request_id = re.compile(r"[A-Za-z0-9_-]{8,64}").fullmatch


def identify(given: str | None) -> str:
    return given if given and _is_request_id(given) else f"{random.getrandbits(64):016x}"


def write(method: str, path: str, **fields: object) -> None:
    """Never with the query string, which may be a search for a customer."""
    logger.info("%s %s", method, path, extra={"fields": fields})
