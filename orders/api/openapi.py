"""Describes the endpoints to drf-spectacular, from the classes that read their requests and write their answers."""

import dataclasses
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import msgspec
from django.http import HttpResponse
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request

from actors.validation import Reader, reader
from orders.api.problems import Problem

F = TypeVar("F", bound=Callable[..., Any])

_REF = "#/components/schemas/{name}"
_PROBLEMS = {
    400: "INVALID, naming each field.",
    401: "UNAUTHENTICATED",
    404: "NOT_FOUND, also for what belongs to another shop.",
    429: "RATE_LIMITED",
    503: "UNAVAILABLE",
}
_WRITE_PROBLEMS = {
    403: "FORBIDDEN, for a read-only key, or with the `scope` that the key lacks.",
    409: "ILLEGAL_TRANSITION, CONCURRENT_UPDATE, REQUEST_IN_PROGRESS, or a guard's own code.",
    412: "STALE_VERSION",
    413: "TOO_LARGE",
    422: "IDEMPOTENCY_KEY_REUSED",
}
_HEADERS = [
    OpenApiParameter(
        "Idempotency-Key",
        {"type": "string", "pattern": "^[ -~]{1,255}$"},
        OpenApiParameter.HEADER,
        description="A repeat gets the first answer.",
    ),
    OpenApiParameter(
        "If-Match",
        {"type": "string", "pattern": r'^(\*|(W/)?"?[0-9]{1,18}"?)$'},
        OpenApiParameter.HEADER,
        description="The ETag that the sender last saw. Only a request to one order or SKU can have one.",
    ),
]

_components: dict[str, Any] = {}


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "orders.api.access.BearerKey"
    name = "apiKey"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def schema_of(hint: Any) -> dict[str, Any]:
    (schema,), components = msgspec.json.schema_components([hint], ref_template=_REF)
    # Several enums are called Status or Kind, and as components one would take the other's place.
    enums = {_REF.format(name=name): {"enum": one["enum"]} for name, one in components.items() if "enum" in one}
    _components.update({name: _inlined(one, enums) for name, one in components.items() if "enum" not in one})
    inlined: dict[str, Any] = _inlined(schema, enums)
    return inlined


def _inlined(node: Any, targets: dict[str, Any]) -> Any:
    if isinstance(node, list):
        return [_inlined(item, targets) for item in node]
    if not isinstance(node, dict):
        return node
    if (target := targets.get(node.get("$ref", ""))) is not None:
        return {key: value for key, value in node.items() if key != "$ref"} | target
    return {key: _inlined(value, targets) for key, value in node.items()}


def request_schema(body: Reader, **fixed: Any) -> dict[str, Any]:
    properties = {name: schema_of(hint) for name, (hint, _) in body.declared.items()} | fixed
    required = [name for name, (_, default) in body.declared.items() if default is dataclasses.MISSING]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def operation(
    name: str,
    answer: Any,
    *,
    body: Reader | dict[str, Any] | None = None,
    query: type | None = None,
    status: int = 200,
    conflict: str = "",
) -> Callable[[F], F]:
    """The summary is the docstring of the body's message, or else of the method. `conflict` is a read's 409."""

    def describe(method: F) -> F:
        problems = _PROBLEMS if body is None else _PROBLEMS | _WRITE_PROBLEMS
        problems = problems | ({409: conflict} if conflict else {})
        responses: dict[Any, Any] = {
            (code, "application/problem+json"): OpenApiResponse(schema_of(Problem), text)
            for code, text in problems.items()
        }
        responses[status, "application/json"] = OpenApiResponse(schema_of(answer), "Done.")
        declared = reader(query).declared if query else {}
        parameters = [OpenApiParameter(field, schema_of(hint)) for field, (hint, _) in declared.items()]
        text = method.__doc__ or (inspect.getdoc(body.cls) if isinstance(body, Reader) else "")
        return extend_schema(
            operation_id=name,
            description=text,
            request=body and {"application/json": request_schema(body) if isinstance(body, Reader) else body},
            responses=responses,
            parameters=parameters if body is None else _HEADERS,
        )(method)

    return describe


def add_components(result: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
    result["components"].setdefault("schemas", {}).update(_components)
    return result


class Schema(SpectacularAPIView):
    """It needs no key and is slow to make, so a process makes it once."""

    schema = None

    def get(self, request: Request, *args: Any, **kwargs: Any) -> HttpResponse:
        renderer: Any = type(request.accepted_renderer)
        return HttpResponse(_rendered(renderer), content_type=renderer.media_type)


@cache
def _rendered(renderer: Any) -> bytes:
    schema = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return bytes(renderer().render(schema, renderer.media_type, {}))
