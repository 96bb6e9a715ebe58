"""Many commands in one request, each with its own outcome."""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import msgspec
from django.http import HttpResponse
from rest_framework.request import Request

from actors import Command, NotStarted, Outcome, Refused, validation
from actors.api import EXPECTED, Number
from actors.api.problems import TooLarge
from actors.validation import Reader
from orders.api import bodies, problems, rights, warehouses
from orders.api.base import Endpoint, no_such_order
from orders.api.openapi import component, operation, pascal_case, request_schema
from orders.messages import Create, OrderMessage
from orders.models import Order
from orders.refusals import DuplicateReference
from orders.services import queries, search
from orders.text import tidy
from orders.values import Key

LONGEST = 1000

_READERS = {
    name: Reader(
        message, command=str, order=(Number | None, None), order_reference=(Key | None, None), version=EXPECTED
    )
    for name, message in Order.actor_type.commands.items()
}
_READERS["create"] = Reader(Create, command=str, reference=Key)
_BY_JSON_NAME = {msgspec.json.encode(name): reader for name, reader in _READERS.items()}


@dataclass(frozen=True)
class Batch:
    commands: list[msgspec.Raw]


class _Item(NamedTuple):
    message: OrderMessage
    id: int | None
    reference: str
    version: int | None
    review: rights.Review | None

    @property
    def names_by_reference(self) -> bool:
        return self.id is None and not isinstance(self.message, Create)


def _schema() -> dict[str, Any]:
    items = [
        component(f"{pascal_case(name)}Command", request_schema(reader, command={"const": name}))
        for name, reader in _READERS.items()
    ]
    return request_schema(
        validation.reader(Batch), commands={"type": "array", "maxItems": LONGEST, "items": {"oneOf": items}}
    )


class Commands(Endpoint):
    write_scope = None  # Each command has its own.
    for_warehouses = ("POST",)

    @operation("batch", bodies.Results[bodies.BatchResult], body=_schema())
    def post(self, request: Request) -> HttpResponse:
        """Run up to 1,000 commands. Those for one order run in the order given, and a refusal stops no other."""
        self.refuse_if_match()
        items = validation.reader(Batch).read(self.fields())[0].commands
        if len(items) > LONGEST:
            raise TooLarge(f"A batch holds at most {LONGEST:,} commands, and this one has {len(items):,}.")
        return self.once(items, lambda: self._run(items))

    def _run(self, items: list[msgspec.Raw]) -> bodies.Results[Any]:
        shop, read = self.holder.shop, [self._read(item) for item in items]
        wanted = [item for item in read if isinstance(item, _Item)]
        # An order that exists goes by its id, so that its commands keep their order however each one names it.
        ids = search.ids_by_reference(shop, {item.reference for item in wanted if item.names_by_reference})
        if self.holder.warehouse:
            read = self._hide_others(read, ids)
            wanted = [item for item in read if isinstance(item, _Item)]
        commands = [self._command(item, ids) for item in wanted]
        outcomes = queries.execute_in_portions(commands, [cast(int, command.id) for command in commands])
        taken = [problems.taken_reference(o.error, c.message, c.key) for c, o in zip(commands, outcomes, strict=True)]
        existing = search.ids_by_reference(shop, set(filter(None, taken)))
        results = map(_result, wanted, outcomes, (existing.get(reference or "") for reference in taken))
        return bodies.Results(
            [problems.describe(item) if isinstance(item, Refused) else next(results) for item in read]
        )

    def _hide_others(self, read: list[_Item | Refused], ids: dict[str, int]) -> list[_Item | Refused]:
        named = [item.id or ids.get(item.reference, 0) if isinstance(item, _Item) else 0 for item in read]
        own = warehouses.visible(self.holder, named)
        pairs = zip(read, named, strict=True)
        return [item if id in own or isinstance(item, Refused) else no_such_order() for item, id in pairs]

    def _read(self, item: msgspec.Raw) -> _Item | Refused:
        try:
            fields = validation.fields_of(item)
            if (reader := _BY_JSON_NAME.get(bytes(fields.get("command", b"")))) is None:
                raise validation.refusal({"command": [f"It must be one of {', '.join(_READERS)}."]})
            message, extras = reader.read(fields)
            id, reference = extras.get("order"), extras.get("order_reference") or extras.get("reference", "")
            if (id is None) != bool(reference):
                raise validation.refusal({"order": ["Give either the order's id, or else `order_reference`."]})
            message, review = warehouses.admit(self.holder, message)
            return _Item(message, id, reference, extras.get("version"), review)
        except Refused as error:
            return error

    def _command(self, item: _Item, ids: dict[str, int]) -> Command:
        id = ids.get(item.reference) if item.names_by_reference else item.id
        target: dict[str, Any] = {"key": tidy(item.reference)} if id is None else {"id": id}
        options = self.command_options()
        return Command(Order, item.message, version=item.version, review=item.review, **target, **options)


def _result(item: _Item, outcome: Outcome, duplicate_of: int | None) -> object:
    if duplicate_of:
        return problems.describe(DuplicateReference(id=duplicate_of))
    if outcome.error:
        return problems.describe(no_such_order() if isinstance(outcome.error, NotStarted) else outcome.error)
    status = 201 if isinstance(item.message, Create) else 200
    return bodies.BatchResult(status, outcome.version, outcome.id if item.reference else None)
