"""What every endpoint shares: the key, the body and the query string. The engine's mixin sends its commands."""

import hashlib
import re
from collections.abc import Callable
from typing import Any

import msgspec
from django.http import HttpResponse
from rest_framework.response import Response
from rest_framework.views import APIView

from actors import once, validation
from actors.api import SendsCommands
from orders.scopes import Scope
from orders.services.queries import KeyHolder

_DIGITS = re.compile(r"-?[0-9]{1,30}")


class Endpoint(SendsCommands, APIView):
    """Its authentication, permissions, throttles, formats and errors are those of `settings.REST_FRAMEWORK`."""

    #: What a key needs for a GET, and for any other method. With None, any key gets as far as the method.
    read_scope: Scope | None = None
    write_scope: Scope | None = Scope.ALL

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        """DRF's view, request and response refer to each other, so all that they hold would wait for the garbage
        collector. Parting them frees it at once, which bounds the memory and saves time."""
        response = super().dispatch(request, *args, **kwargs)
        if isinstance(response, Response):
            response.render()
            vars(response).pop("renderer_context")
        self.request.parser_context = {}
        vars(self).clear()
        return response

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {"Cache-Control": "no-store"}

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        self.headers["Allow"] = ", ".join(self.allowed_methods)
        return super().http_method_not_allowed(request, *args, **kwargs)

    @property
    def holder(self) -> KeyHolder:
        holder: Any = self.request.auth
        return holder  # type: ignore[no-any-return]

    @property
    def sender(self) -> str:
        return f"API key {self.holder.name or self.holder.prefix}"

    def command_options(self) -> dict[str, Any]:
        return {"tenant": self.holder.shop, "by": self.sender}

    def fields(self) -> validation.Fields:
        # Reading `body` enforces its size. It also fails if a middleware has used it up, where `data` would be empty.
        return self.request.data if self.request.body else {}

    def query(self, parameters: type) -> Any:
        """The query string as a dataclass. A misspelt filter is refused, since ignoring it would list everything."""
        numbers = validation.reader(parameters).numbers
        given = {name: text for name, text in self.request.query_params.dict().items() if text}
        values = {
            name: int(text) if name in numbers and _DIGITS.fullmatch(text) else text for name, text in given.items()
        }
        return validation.validated(parameters, values)

    def refuse_if_match(self) -> None:
        """Its sender counts on a condition, and a request for several orders has no one version to hold it against."""
        if self.if_match() is not None:
            raise validation.refusal({"If-Match": ["It applies only to a request for one order or SKU."]})

    def once(self, asked: object, work: Callable[[], object]) -> HttpResponse:
        """For a request that is not one command. With an idempotency key, a repeat gets the first result."""
        if (key := self.idempotency_key()) is None:
            return Response(work())
        request = msgspec.json.format(msgspec.json.encode([self.request.path, asked]), indent=-1)
        return Response(once(self.holder.shop, key, hashlib.sha256(request).hexdigest(), work))
