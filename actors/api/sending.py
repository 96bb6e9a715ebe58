"""How a request becomes a command, with its two conditional headers, and how the outcome is answered."""

import re
from typing import Annotated, Any

import msgspec
from django.http import HttpResponse
from rest_framework.response import Response

from actors import validation
from actors.api import problems
from actors.client.asks import submit
from actors.errors import Refused
from actors.messages import Message
from actors.models import Actor
from actors.write.command import Command, Outcome

Number = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
#: An optional `version` in a command's body, as one of a `Reader`'s extras.
EXPECTED = Number | None, None

_ETAG = re.compile(r'(?:W/)?"?(\d{1,18})"?')
_IDEMPOTENCY_KEY = re.compile(r"[ -~]{1,255}")


def versioned(body: object, version: int | None) -> Response:
    return Response(body, headers=None if version is None else {"ETag": f'"{version}"'})


class SendsCommands:
    """For any `APIView`. `CommandsMixin` builds a viewset's endpoints on it."""

    request: Any

    def command_options(self) -> dict[str, Any]:
        """What every `Command` of this request has, such as who sent it."""
        user = self.request.user
        return {"by": user.get_username(), "user_id": user.pk} if user and user.is_authenticated else {}

    def present(self, outcome: Outcome) -> object:
        """The response's data. By default it is the view's JSON, for a renderer that passes bytes on."""
        return outcome.view

    def send(
        self, model: type[Actor[Any]], message: Message, view: Any, version: int | None = None, **target: Any
    ) -> HttpResponse:
        """Run one command at the version that the request expects, and answer with its view of the actor."""
        return self.answer(model, message, view, version=self.expected_version(version), **target)

    def answer(self, model: type[Actor[Any]], message: Message, view: Any, **options: Any) -> HttpResponse:
        """A refusal is answered and not raised, or ATOMIC_REQUESTS would roll back its idempotency key."""
        options |= self.command_options()
        self.outcome = outcome = submit(
            Command(model, message, idempotency_key=self.idempotency_key(), view=view, **options)
        )
        if outcome.error is None:
            response: HttpResponse = versioned(self.present(outcome), outcome.version)
        elif isinstance(outcome.error, Refused):
            conditional = self.if_match() is not None
            response = problems.refuse(problems.as_precondition(outcome.error) if conditional else outcome.error)
        else:
            raise outcome.error
        if outcome.replayed:
            response["Idempotent-Replayed"] = "true"
        return response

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

    def expected_version(self, in_body: int | None) -> int | None:
        expected = self.if_match()
        if None not in (expected, in_body) and expected != in_body:
            raise validation.refusal({"version": ["It differs from If-Match."]})
        return in_body if expected is None else expected
