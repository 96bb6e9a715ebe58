"""System checks for what an ordinary model may have and an actor cannot. Each hint is the way out."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.core.checks import CheckMessage, Error, Warning
from django.db import connections, models

from actors.declare.machine import methods, transitions_of
from actors.models.actor import Actor
from actors.storage.adoption_sql import BRIDGED

_ENGINE_TYPES = {
    "tenant": models.TextField,
    "key": models.TextField,
    "version": models.BigIntegerField,
    "forced_version": models.BigIntegerField,
}
#: Python and PostgreSQL write these as the same text.
_KEY_TYPES = models.IntegerField, models.UUIDField, models.CharField, models.TextField


def check_fit(model: type[Actor[Any]]) -> Iterator[CheckMessage]:
    yield from _check_names(model)
    yield from _check_primary_key(model)
    yield from _check_address(model)
    if not hasattr(getattr(model.history, "model", None), "history_command"):
        hint = f'Remove it, and set `history_table = "{model._meta.db_table}_history"`. Its records are carried over.'
        yield Error("An actor has a history already, and cannot have HistoricalRecords.", hint, model, "actors.E015")


def _check_names(model: type[Actor[Any]]) -> Iterator[CheckMessage]:
    for field in model._meta.fields:
        if field.name in _ENGINE_TYPES:
            fits = isinstance(field, _ENGINE_TYPES[field.name]) and not field.editable
        else:
            fits = field.name not in ("created_at", "updated_at") or isinstance(field, models.DateTimeField)
        if not fits:
            hint = f'Give yours another name, and keep its column with db_column="{field.column}".'
            if field.name in ("tenant", "key"):
                hint += f" If it holds the actor's {field.name}, name it in `{field.name}_field`."
            yield Error(f"The engine needs the name `{field.name}` for a field of its own.", hint, field, "actors.E012")


def _check_primary_key(model: type[Actor[Any]]) -> Iterator[CheckMessage]:
    pk = model._meta.pk
    if pk.name != "id" or not isinstance(pk, _KEY_TYPES):
        kind = type(pk).__name__ if isinstance(pk, _KEY_TYPES) else "BigIntegerField"
        hint = f'Declare it as `id = models.{kind}(primary_key=True, db_column="{pk.column or "id"}")`.'
        yield Error("An actor's primary key is a number, a UUID or text, called `id`.", hint, pk, "actors.E013")
    elif model.actor_type.children and not isinstance(pk, models.IntegerField):
        hint = "Keep those rows in a plain model with a foreign key, or in a ValueField."
        yield Error("Children are numbered from their actor's id, which must be a number.", hint, model, "actors.E013")


def _check_address(model: type[Actor[Any]]) -> Iterator[CheckMessage]:
    for option, name in ("key_field", model.key_field), ("tenant_field", model.tenant_field):
        field: Any = next((field for field in model._meta.fields if field.name == name), None)
        if name and not isinstance(getattr(field, "target_field", field), _KEY_TYPES):
            hint = "Name a number, a UUID, text, or a foreign key to one of these."
            yield Error(f"`{option}` is {name!r}, which cannot be written as a key.", hint, model, "actors.E016")


def check_bypassed_code(model: type[models.Model]) -> Iterator[CheckMessage]:
    """The write path stores rows and builds instances by itself."""
    own = [cls for cls in model.__mro__ if not cls.__module__.startswith(("actors.", "django.", "builtins"))]
    for cls in own:
        for method in {"save", "save_base"} & vars(cls).keys():
            hint = "Move what it does into the handlers, or into `around_handler` to have it follow each of them."
            yield Error(f"{cls.__name__}.{method}() would never run.", hint, model, "actors.E014")
        for method in sorted({"__init__", "from_db"} & vars(cls).keys()):
            text = f"{cls.__name__}.{method}() does not run for the instance that a handler gets."
            yield Warning(text, "Use a property, or a cached_property.", model, "actors.W004")


def check_transitions_are_used(model: type[Actor[Any]]) -> Iterator[CheckMessage]:
    """A transition needs no message if a handler calls it."""
    handlers = {handler.call for by_state in model.actor_type.handlers.values() for handler in by_state.values()}
    called = {name for method in methods(model) for name in getattr(method, "__wrapped__", method).__code__.co_names}
    for method in methods(model):
        if transitions_of(method) and method not in handlers and method.__name__ not in called:
            text = f"The transition `{method.__name__}` takes no message, so nothing can send it."
            hint = f"Declare a message class, and write `def {method.__name__}(self, msg: ThatClass)`."
            yield Warning(text, hint, model, "actors.W005")


def check_unfinished(databases: Sequence[str] | None = None, **kwargs: Any) -> list[CheckMessage]:
    found: list[CheckMessage] = []
    for db in (connections[alias] for alias in databases or () if connections[alias].vendor == "postgresql"):
        with db.cursor() as cursor:
            cursor.execute(BRIDGED)
            hint = "Once the old code has stopped, apply a migration with FinishAdoption."
            found += [Warning(f"{table} still takes direct writes.", hint, id="actors.W006") for (table,) in cursor]
    return found
