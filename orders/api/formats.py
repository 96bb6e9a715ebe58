"""The API's one format: JSON, read and written by msgspec."""

from collections.abc import Iterable
from typing import IO, Any

import msgspec
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from actors import validation
from actors.api.problems import TooLarge

#: A value of two bytes takes fifty once it is decoded, so the limit on bytes does not bound the memory.
_MOST_VALUES = 600_000


class JsonParser(BaseParser):
    """Gives an object's fields undecoded, for a `validation.Reader` that knows their types."""

    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> validation.Fields:
        body = stream.read()
        if len(body) > _MOST_VALUES and body.count(b",") > _MOST_VALUES:
            raise TooLarge(f"A body holds at most {_MOST_VALUES:,} values. Each comma counts as one.")
        validation.refuse_repeated_keys(body)  # First, so that its memory is free again before the fields take theirs.
        return validation.fields_of(body)


class JsonRenderer(BaseRenderer):
    media_type, format, charset = "application/json", "json", None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        # A stored answer is bytes already, and is replayed exactly as it was first sent.
        return data if isinstance(data, bytes) else msgspec.json.encode(data)


class AlwaysJson(BaseContentNegotiation):
    """Whatever the headers say, since `curl -d` calls its JSON a form."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
