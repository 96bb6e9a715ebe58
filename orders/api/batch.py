"""Many commands in one request, each with its own outcome."""

from dataclasses import dataclass
from typing import Any, cast

import msgspec
from django.http import HttpResponse
from rest_framework.request import Request

from actors import Command, Outcome, Refused, validation
from actors.api import EXPECTED, Number
from actors.api.problems import TooLarge
from actors.validation import Reader
from orders.api import bodies, problems, rights
from orders.api.base import Endpoint
from orders.api.openapi import operation, request_schema
from orders.messages import Create
from orders.models import Order
from orders.services import queries
from orders.text import tidy
from orders.values import Key

LONGEST = 1000

_READERS = {
    name: Reader(message, command=str, order=Number, version=EXPECTED)
    for name, message in Order.actor_type.commands.items()
}
_READERS["create"] = Reader(Create, command=str, reference=Key)
_BY_JSON_NAME = {msgspec.json.encode(name): reader for name, reader in _READERS.items()}


@dataclass(frozen=True)
class Batch:
    commands: list[msgspec.Raw]


def _schema() -> dict[str, Any]:
    items = [request_schema(reader, command={"const": name}) for name, reader in _READERS.items()]
    return request_schema(
        validation.reader(Batch), commands={"type": "array", "maxItems": LONGEST, "items": {"oneOf": items}}
    )


class Commands(Endpoint):
    write_scope = None  # Each command has its own.

    @operation("batch", bodies.Results[bodies.BatchResult], body=_schema())
    def post(self, request: Request) -> HttpResponse:
        """Run up to 1,000 commands. Those for one order run in the order given, and a refusal stops no other."""
        self.refuse_if_match()
        items = validation.reader(Batch).read(self.fields())[0].commands
        if len(items) > LONGEST:
            raise TooLarge(f"A batch holds at most {LONGEST:,} commands, and this one has {len(items):,}.")
        return self.once(items, lambda: self._run(items))

    def _run(self, items: list[msgspec.Raw]) -> bodies.Results[Any]:
        read = [self._read(item) for item in items]
        commands = [command for command in read if isinstance(command, Command)]
        outcomes = iter(queries.execute_in_portions(commands, [cast(int, command.id) for command in commands]))
        return bodies.Results(
            [problems.describe(c) if isinstance(c, Refused) else _result(c, next(outcomes)) for c in read]
        )

    def _read(self, item: msgspec.Raw) -> Command | Refused:
        try:
            fields = validation.fields_of(item)
            if (reader := _BY_JSON_NAME.get(bytes(fields.get("command", b"")))) is None:
                raise validation.refusal({"command": [f"It must be one of {', '.join(_READERS)}."]})
            message, extras = reader.read(fields)
            review = rights.admit(self.holder, message)
        except Refused as error:
            return error
        target: dict[str, Any] = {
            "id": extras.get("order"),
            "key": tidy(extras["reference"]) if "reference" in extras else None,
            "version": extras.get("version"),
        }
        return Command(Order, message, tenant=self.holder.shop, by=self.sender, review=review, **target)


def _result(command: Command, outcome: Outcome) -> object:
    if outcome.error:
        return problems.describe(outcome.error)
    return (
        bodies.BatchResult(201, outcome.version, outcome.id)
        if command.key
        else bodies.BatchResult(200, outcome.version)
    )
