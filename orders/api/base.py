"""What every endpoint shares: the key, the body and the query string. The engine's mixin sends its commands."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from django.http import HttpResponse
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from actors import NotFound, once, validation
from actors.api import SendsCommands
from orders.api import query_strings, warehouses
from orders.scopes import Scope
from orders.services import search
from orders.services.queries import KeyHolder
from orders.values import Key

#: In place of an order's id, it says that the query string names the order. In a path, the reference `7/ship` could
#: not be told from a command to order `7`, and proxies would rewrite others.
BY_REFERENCE = "by-reference"


@dataclass(frozen=True)
class Named:
    reference: Annotated[Key, msgspec.Meta(description=f"The order's, if `id` is `{BY_REFERENCE}`.")]


def no_such_order() -> NotFound:
    return NotFound("The shop has no such order.")


class Endpoint(SendsCommands, APIView):
    """Its authentication, permissions, throttles, formats and errors are those of `settings.REST_FRAMEWORK`."""

    #: What a key needs for a GET, and for any other method. With None, any key gets as far as the method.
    read_scope: Scope | None = None
    write_scope: Scope | None = Scope.ALL
    #: The methods that a warehouse's key may use. Each must keep it to its own work.
    for_warehouses: tuple[str, ...] = ()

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

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """A method always gets the order's id, however the request named the order."""
        super().initial(request, *args, **kwargs)
        if kwargs.get("id") == BY_REFERENCE:
            reference = self.query(Named).reference
            if not (ids := search.ids_by_reference(self.holder.shop, [reference])):
                raise no_such_order()
            self.kwargs["id"] = ids[reference]
        elif "id" in kwargs and request.META.get("QUERY_STRING") and "reference" in request.query_params:
            raise validation.refusal({"reference": [f"Put `{BY_REFERENCE}` in place of the id, or leave this out."]})
        if "id" in kwargs and not warehouses.visible(self.holder, [self.kwargs["id"]]):
            raise no_such_order()

    def idempotency_key(self) -> str | None:
        """A warehouse has keys of its own, so that it can neither be given another's stored answer nor use one up."""
        key = super().idempotency_key()
        return f"location {self.holder.warehouse.number}\n{key}" if key and self.holder.warehouse else key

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
        return query_strings.read(parameters, self.request.query_params, self.holder.shop)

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
