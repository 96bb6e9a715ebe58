"""Describes the endpoints to drf-spectacular, from the classes that read their requests and write their answers."""

import dataclasses
import inspect
import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import msgspec
from django.http import HttpResponse
from drf_spectacular.drainage import warn
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request

from actors.validation import Reader, reader, unwrap
from orders.api.base import Named
from orders.api.problems import Problem
from orders.scopes import Scope

F = TypeVar("F", bound=Callable[..., Any])

_REF = "#/components/schemas/{name}"
_PROBLEMS = {
    400: "INVALID, naming each field.",
    401: "UNAUTHENTICATED",
    403: "FORBIDDEN, for a write with a read-only key, or with the `scope` that the key lacks.",
    404: "NOT_FOUND, also for what belongs to another shop.",
    429: "RATE_LIMITED",
    503: "UNAVAILABLE",
}
_WRITE_PROBLEMS = {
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
_clashes: set[str] = set()
_webhooks: dict[str, Any] = {}


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "orders.api.access.BearerKey"
    name = "apiKey"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        scopes = "".join(f"\n- `{scope.value}`: {scope.label.partition(': ')[2] or scope.label}" for scope in Scope)
        return {"type": "http", "scheme": "bearer", "description": f"Every key reads. Its scopes add:\n{scopes}"}


def pascal_case(name: str) -> str:
    return "".join(word.capitalize() for word in re.split("[._]", name))


def component(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    """Gives the reference to it."""
    if _components.setdefault(name, schema) != schema:
        _clashes.add(name)
    return {"$ref": _REF.format(name=name)}


def schema_of(hint: Any, name: str = "") -> dict[str, Any]:
    """A class's component is called as the class is, unless it is given a name."""
    (schema,), components = msgspec.json.schema_components([hint], ref_template=_REF)
    _mark_times(msgspec.inspect.type_info(hint), schema, components)
    # Several enums are called Status or Kind, and as components one would take the other's place.
    enums = {_REF.format(name=name): {"enum": one["enum"]} for name, one in components.items() if "enum" in one}
    own = components.pop(schema["$ref"].rpartition("/")[2]) if name else {}
    for other, one in components.items():
        if "enum" not in one:
            component(other, _inlined(one, enums))
    inlined: dict[str, Any] = _inlined(schema, enums)
    return component(name, _inlined(own, enums) | {"title": name}) if name else inlined


#: Most endpoints give the same answers, and describing them each time would take a third of a second at every start.
_answer_schema = cache(schema_of)


def _mark_times(kind: msgspec.inspect.Type, schema: dict[str, Any], components: dict[str, Any]) -> None:
    """msgspec calls a time plain text unless its annotation demands a zone. All of ours have one."""
    kind = unwrap(kind)[0]
    schema = next((one for one in schema.get("anyOf", ()) if one != {"type": "null"}), schema)
    if isinstance(kind, msgspec.inspect.DateTimeType):
        schema["format"] = "date-time"
    elif isinstance(kind, msgspec.inspect.ListType) and "items" in schema:
        _mark_times(kind.item_type, schema["items"], components)
    elif isinstance(kind, msgspec.inspect.StructType | msgspec.inspect.DataclassType) and "$ref" in schema:
        properties = components[schema["$ref"].rpartition("/")[2]]["properties"]
        for field in kind.fields:
            _mark_times(field.type, properties[field.encode_name], components)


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


def _parameter(name: str, hint: Any) -> OpenApiParameter:
    """A query string has no null. It leaves the parameter out."""
    schema = schema_of(hint)
    for member in schema.pop("anyOf", ()):
        schema |= {} if member == {"type": "null"} else member
    return OpenApiParameter(name, schema, description=schema.pop("description", ""), explode=True, style="form")


def webhook(name: str, description: str, body: dict[str, Any]) -> None:
    request = {"required": True, "content": {"application/json": {"schema": body}}}
    responses = {"2XX": {"description": "Taken."}}
    _webhooks[name] = {"post": {"description": description, "requestBody": request, "responses": responses}}


def operation(
    name: str,
    answer: Any,
    *,
    body: Reader | dict[str, Any] | None = None,
    query: type | None = None,
    status: int = 200,
    conflict: str = "",
    scope: Scope | None = None,
) -> Callable[[F], F]:
    """The summary is the docstring of the body's message, or else of the method. `conflict` is a read's 409."""

    def describe(method: F) -> F:
        problems = _PROBLEMS if body is None else _PROBLEMS | _WRITE_PROBLEMS
        problems = problems | ({409: conflict} if conflict else {})
        responses: dict[Any, Any] = {
            (code, "application/problem+json"): OpenApiResponse(_answer_schema(Problem), text)
            for code, text in problems.items()
        }
        responses[status, "application/json"] = OpenApiResponse(
            answer if isinstance(answer, dict) else _answer_schema(answer), "Done."
        )
        declared = reader(query).declared if query else {}
        parameters = [_parameter(field, hint) for field, (hint, _) in declared.items()]
        if "id" in inspect.signature(method).parameters:
            parameters.append(_parameter("reference", reader(Named).declared["reference"][0]))
        text = method.__doc__ or (inspect.getdoc(body.cls) if isinstance(body, Reader) else "")
        return extend_schema(
            operation_id=name,
            description=f"{text}\n\nThe key needs the scope `{scope.value}`." if scope else text,
            request=body and {"application/json": request_schema(body) if isinstance(body, Reader) else body},
            responses=responses,
            parameters=parameters if body is None else parameters + _HEADERS,
        )(method)

    return describe


def add_components(result: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
    result["components"].setdefault("schemas", {}).update(_components)
    for name in _clashes:
        warn(f"Two classes are called {name}, and the schema describes only the first. Rename one.")
    return result | {"webhooks": _webhooks}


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
