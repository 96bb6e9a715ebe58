"""What every endpoint shares: the key, the body, the two conditional headers, and how a command is answered."""

import hashlib
import re
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from django.http import HttpResponse
from rest_framework.response import Response
from rest_framework.views import APIView

from actors import Command, Message, once, submit
from actors.models import Actor
from orders import validation
from orders.api import problems
from orders.services.queries import KeyHolder
from orders.values import LARGEST_ID

Number = Annotated[int, msgspec.Meta(ge=0, le=LARGEST_ID)]
#: An optional `version` in a command's body.
EXPECTED = Number | None, None

_ETAG = re.compile(r'(?:W/)?"?(\d{1,18})"?')
_DIGITS = re.compile(r"-?[0-9]{1,30}")
_IDEMPOTENCY_KEY = re.compile(r"[ -~]{1,255}")


def versioned(body: object, version: int | None) -> Response:
    return Response(body, headers=None if version is None else {"ETag": f'"{version}"'})


class Endpoint(APIView):
    """Its authentication, permissions, throttles, formats and errors are those of `settings.REST_FRAMEWORK`."""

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

    def idempotency_key(self) -> str | None:
        key: str | None = self.request.META.get("HTTP_IDEMPOTENCY_KEY")
        if key is not None and not _IDEMPOTENCY_KEY.fullmatch(key):
            raise validation.refusal({"Idempotency-Key": ["It must be 1 to 255 printable ASCII characters."]})
        return key

    def if_match(self) -> int | None:
        header = self.request.META.get("HTTP_IF_MATCH", "*").strip()
        if header == "*":
            return None
        if not (match := _ETAG.fullmatch(header)):
            raise validation.refusal({"If-Match": ['It must be one ETag, such as "3".']})
        return int(match[1])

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

    def send(
        self, model: type[Actor[Any]], message: Message, view: Any, version: int | None = None, **target: Any
    ) -> HttpResponse:
        """Run one command at the version that the request expects, and answer with its view of the actor."""
        return self.answer(model, message, view, version=self.expected_version(version), **target)

    def expected_version(self, in_body: int | None) -> int | None:
        expected = self.if_match()
        if None not in (expected, in_body) and expected != in_body:
            raise validation.refusal({"version": ["It differs from If-Match."]})
        return in_body if expected is None else expected

    def answer(self, model: type[Actor[Any]], message: Message, view: Any, **options: Any) -> HttpResponse:
        command = Command(
            model,
            message,
            tenant=self.holder.shop,
            by=self.sender,
            idempotency_key=self.idempotency_key(),
            view=view,
            **options,
        )
        outcome = submit(command)
        if outcome.error is None:
            response: HttpResponse = versioned(outcome.view, outcome.version)
            self.outcome = outcome
        else:
            conditional = self.if_match() is not None
            response = problems.respond(problems.as_precondition(outcome.error) if conditional else outcome.error)
        if outcome.replayed:
            response["Idempotent-Replayed"] = "true"
        return response
