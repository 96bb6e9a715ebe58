"""The actor types that this process hosts, by the names under which they are stored."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, Protocol

import msgspec
from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS, models

from actors import bodies
from actors.declare.amending import AMENDING, Amend
from actors.declare.children import Children
from actors.declare.handlers import Handler, Need, handlers_of
from actors.declare.identity import Identity
from actors.declare.machine import Machine, illegal, members, refuse, transitions_of
from actors.declare.moves import PLAIN_MOVE, Move
from actors.errors import AlreadyStarted, NotStarted, Refused, UnknownMessage, UnknownState
from actors.messages import Address, Message
from actors.storage import records, sql
from actors.storage.actor_sql import ActorStatements, Reference
from actors.storage.pipeline import run
from actors.storage.rows import ActorId, Row, Table, ValueField, table_of

hosted: dict[str, "ActorType"] = {}
#: The columns that only the engine sets.
ENGINE_FIELDS = "id", "tenant", "key", "version", "forced_version"


class ActorModel(Protocol):
    """Stands for a subclass of `actors.models.Actor`, whose module imports this one and so cannot be imported here."""

    actor_type: ClassVar["ActorType"]


class ActorType:
    """All that the engine derives from one model. Annotations are read late, once every module has loaded."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.name: str = vars(model).get("stored_name") or self.model._meta.label
        self.machine = Machine.of(self.model)
        self.children: dict[str, Children[Any]] = {n: m for n, m in members(model).items() if isinstance(m, Children)}

    @cached_property
    def table(self) -> Table:
        return table_of(self.model)

    @cached_property
    def identity(self) -> Identity:
        return Identity(self.table)

    @cached_property
    def sql(self) -> ActorStatements:
        children = {name: declared.table for name, declared in self.children.items()}
        history, draws_ids = table_of(self.model.history.model).quoted, self.identity.numbered_on_load
        return ActorStatements(self.name, self.table, children, self.references, history, draws_ids=draws_ids)

    @cached_property
    def references(self) -> list[Reference]:
        """The fields of its children that name actors which a handler needs."""
        needs = (need for by_state in self.handlers.values() for h in by_state.values() for need in h.needs)
        named = {
            (need.keys, (need.model or self.model).actor_type): None for need in needs if isinstance(need.keys, tuple)
        }
        return [Reference(child, field, other.name, other.table) for (child, field), other in named]

    @cached_property
    def handlers(self) -> dict[type[Message], dict[str | None, Handler]]:
        """For each message, its handler in each state. The key None covers the other states."""
        table: dict[type[Message], dict[str | None, Handler]] = {}
        for handler in handlers_of(self.model):
            by_state = table.setdefault(handler.message, {})
            for state in handler.states or [None]:
                if by_state.setdefault(state, handler) is not handler:
                    raise TypeError(f"{self.name} has two handlers for {handler.message.__name__} in one state.")
        return table

    @cached_property
    def messages(self) -> dict[str, type[Message]]:
        named = {message.stored_name: message for message in self.handlers}
        if len(named) < len(self.handlers):
            raise TypeError(f"{self.name} takes two messages of one name. Pass one a `name=`.")
        return named

    @cached_property
    def readable(self) -> dict[str, type[Message]]:
        """The messages by every name that they have been stored under."""
        return {name: message for message in self.handlers for name in message.stored_names} | self.messages

    @cached_property
    def creators(self) -> set[type[Message]]:
        return {message for message, by_state in self.handlers.items() if any(h.creates for h in by_state.values())}

    @cached_property
    def needing_others(self) -> set[type[Message]]:
        """The messages whose handlers need other actors."""
        return {message for message, by_state in self.handlers.items() if any(h.needs for h in by_state.values())}

    @cached_property
    def will_ask(self) -> dict[type[Message], set[Need]]:
        return {
            message: {need for handler in by_state.values() for need in getattr(handler.call, "will_ask", ())}
            for message, by_state in self.handlers.items()
        }

    @cached_property
    def peers(self) -> dict[type[Message], list[Need]]:
        """For each message, what its handlers need of this same type."""
        needs = {
            m: [n for h in by_state.values() for n in h.needs if not n.model] for m, by_state in self.handlers.items()
        }
        return {message: own for message, own in needs.items() if own}

    @cached_property
    def commands(self) -> dict[str, type[Message]]:
        """The messages that people and clients may send to an actor that exists."""
        return {n: m for n, m in self.messages.items() if not m.internal and m not in self.creators}

    @cached_property
    def info(self) -> records.TypeInfo:
        model = self.model
        return records.TypeInfo(list(self.readable), model.ask_timeout, model.mailbox_limit, model.when_full)

    def permission(self, command: str) -> str:
        return f"{self.model._meta.app_label}.{command}_{self.model._meta.model_name}"

    def decode(self, envelope: records.Envelope) -> Message:
        if envelope.name not in self.readable:
            raise UnknownMessage(f"{self.name} does not take {envelope.name} in this version.")
        message: Message = bodies.read(envelope.body, self.readable[envelope.name])
        return message

    def decode_initial(self, stored: dict[str, Any]) -> dict[str, Any]:
        """A letter's starting values, under the names that their fields have in this code."""
        values = self.table.under_present_names(stored)
        if unknown := values.keys() - {name for c in self.table.columns for name in (c.name, c.field.name)}:
            raise UnknownMessage(f"{self.name} has no column called {', '.join(sorted(unknown))} in this version.")
        return values

    def handler(self, message: type[Message], status: str | None) -> Handler:
        """The handler for a message to an actor that exists."""
        by_state = self.handlers.get(message) or ({None: PLAIN_MOVE} if message is Move and self.machine else None)
        if by_state is None:
            if message is Amend:
                return AMENDING
            raise TypeError(f"{self.name} does not take {message.__name__}.")
        if self.machine and status not in self.machine.states:
            raise UnknownState(f"{self.name} has no state {status} in this version of the code.", state=status)
        handler = by_state.get(status) or by_state.get(None)
        if handler is None:
            raise illegal(message.stored_name, str(status))
        if handler.creates:
            raise self.model.already_started or AlreadyStarted
        return handler

    def blocker(self, actor: Any, message: type[Message]) -> Refused | None:
        """Why the state or a guard would refuse the message now, whatever its values."""
        status = vars(actor).get("status")
        try:
            transition = transitions_of(self.handler(message, status).call).get(status)
        except Refused as refusal:
            return refusal
        unmet = transition and next((c for c in transition.conditions if not c(actor)), None)
        return refuse(unmet, actor) if unmet else None

    def actions(self, actor: Any) -> list[str]:
        """The names of the commands that the state and the guards allow now."""
        guarded = self._conditions.get(vars(actor).get("status") if self.machine else None, ())
        allowed, known = [], dict[object, object]()  # Several commands share a guard.
        for name, conditions in guarded:
            for condition in conditions:
                if (holds := known.get(condition)) is None:
                    holds = known[condition] = condition(actor)
                if not holds:
                    break
            else:
                allowed.append(name)
        return allowed

    @cached_property
    def _conditions(self) -> dict[str | None, list[tuple[str, list[Callable[[Any], object]]]]]:
        """For each state, the commands that have a handler there, each with its transition's conditions."""
        table: dict[str | None, list[tuple[str, list[Callable[[Any], object]]]]] = {}
        for status in self.machine.states if self.machine else [None]:
            for name, message in self.commands.items():
                if handler := self.handlers[message].get(status) or self.handlers[message].get(None):
                    transition = transitions_of(handler.call).get(status)
                    table.setdefault(status, []).append((name, [*transition.conditions] if transition else []))
        return table

    def instance(self, row: Row, children: Mapping[str, Sequence[Row]]) -> Any:
        actor = self.table.instance(row)
        actor._child_rows = children
        return actor

    def loaded(self, loaded: Any) -> Any:
        """An instance from what one of `sql`'s readers gave."""
        return self.instance(loaded.row, msgspec.structs.asdict(loaded.children))

    def new(self, id: ActorId, address: Address, now: datetime, values: Mapping[str, object]) -> Any:
        """An instance of an actor that is about to start."""
        _, tenant, key = address
        values = {"created_at": now, **values, "id": id, "tenant": tenant, "key": key}
        if self.identity.key_field or self.identity.tenant_field:
            values |= self.identity.values(tenant, key)
        actor = self.model(**values)
        actor._state.db = DEFAULT_DB_ALIAS  # Or its first handler could add nothing to a many-to-many field.
        return actor

    def by_column(self, initial: Mapping[str, object]) -> dict[str, object]:
        """Starting values under their columns' names, with a related object as its key. Any other name is refused."""
        values = {}
        for name, value in initial.items():
            field = next((c.field for c in self.table.columns if name in (c.name, c.field.name)), None)
            if field is None:
                listed = name in self.children or any(name == many.name for many in self.model._meta.many_to_many)
                hint = " Rows of other tables are added by a handler." if listed else ""
                raise TypeError(f"{self.name} has no column called {name}.{hint}")
            if name in ENGINE_FIELDS:
                raise TypeError(f"The {name} of {self.name} is no starting value: the engine sets it.")
            if self.machine and name == "status" and value != self.machine.initial:
                raise TypeError(
                    f"{self.name} starts in {self.machine.initial}, and not in {value}. Send it the messages that lead "
                    "there, call `force_status` in a `@creates` handler, or in a test use `actors.testing.make`."
                )
            if field.is_relation and isinstance(value, models.Model):
                if not isinstance(value, field.related_model) or value.pk is None:
                    raise TypeError(f"The {name} of {self.name} must be a saved {field.related_model.__name__}.")
                value = getattr(value, field.target_field.attname)
            values[field.attname] = value
        return values

    def starting_values(self, initial: dict[str, Any] | None) -> dict[str, Any]:
        """The fields of an actor that starts on first use, given the state that its sender supplied."""
        initial = self.by_column(initial or {})
        missing = [name for name in self._required if name not in initial]
        if self.creators or missing:
            lacking = f"a value for {', '.join(missing)}" if missing and not self.creators else "its first message"
            raise NotStarted(f"This {self.name} has not started, and cannot without {lacking}.")
        return {name: self._typed(name, value) for name, value in initial.items()}

    def _typed(self, name: str, value: object) -> object:
        """A value that has waited in a mailbox comes back as plain JSON."""
        column = self.table.column(name)
        try:
            if isinstance(column.field, ValueField):
                return bodies.read_parsed(value, column.field.holds) if value is not None else None
            return column.field.to_python(value) if column.dump else msgspec.convert(value, column.type | None)
        except (msgspec.ValidationError, ValidationError) as error:
            raise TypeError(f"The starting value for the {name} of {self.name} does not fit: {error}") from None

    @cached_property
    def _required(self) -> list[str]:
        derived = "id", "created_at", "updated_at", self.identity.key_field, self.identity.tenant_field
        fields = (c.field for c in self.table.columns if c.field.editable and c.field.name not in derived)
        return [f.attname for f in fields if not (f.has_default() or f.has_db_default() or f.null or f.blank)]


_published: dict[str, tuple[float, records.TypeInfo]] = {}


def type_info(name: str) -> records.TypeInfo | None:
    """A type's messages and limits: from its model, or else as its hosts last published them."""
    if name in hosted:
        return hosted[name].info
    stale_at, info = _published.get(name, (0, None))
    if stale_at < time.monotonic() and (info := run([sql.TYPE_INFO(name)])[0]):
        _published[name] = time.monotonic() + 10, info
    return info
