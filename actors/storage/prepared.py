"""Querysets that are compiled once. Building and planning a simple one takes five times as long as running it."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

import msgspec
from django.db import connection, models
from django.db.models.expressions import RawSQL

from actors.storage import sql
from actors.storage.actor_sql import insert_if_new, row_json
from actors.storage.pipeline import Statement
from actors.storage.rows import Table, table_of

T = TypeVar("T", bound=models.Model)


def insert(*instances: models.Model) -> bool:
    """Store new rows of one model, as `bulk_create` does with `ignore_conflicts`, in a fifth of the time.

    Says whether any was stored. A single instance gets its primary key.
    """
    table = table_of(type(instances[0]))
    pk = sql.query(insert_if_new(table)([msgspec.structs.asdict(table.row(one, None)) for one in instances]))
    if pk is not None and len(instances) == 1:
        instances[0].pk, instances[0]._state.adding = pk, False
    return pk is not None


class AnyOf(models.Lookup):  # type: ignore[type-arg]
    """In a `Prepared` queryset, `AnyOf(F("code"), codes)` stands for `code__in=codes`."""

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        (column, _), (values, _) = self.process_lhs(compiler, connection), self.process_rhs(compiler, connection)
        kind = self.lhs.output_field.cast_db_type(connection)
        # As an array it goes into an index's condition, where `in` might become a join that reads the whole table.
        return f"{column} = any(array(select json_array_elements_text({values})::{kind}))", ()


class Prepared(Generic[T]):
    """Decorates a function that gives a queryset, and gives its instances as a list.

    The function runs once, with placeholders for its arguments, so it can only compare them with columns. One plan
    serves every call, so keep to lookups that have one obvious index. It must not call a function that writes.
    """

    def __init__(self, build: Callable[..., models.QuerySet[T]]) -> None:
        self.build = build

    def __call__(self, *arguments: str | int | list[str] | list[int]) -> list[T]:
        table, statement = self._compiled
        return [table.instance(row) for row in sql.query(statement(*arguments), reading=True) or ()]

    def first(self, *arguments: str | int | list[str] | list[int]) -> T | None:
        return next(iter(self(*arguments)), None)

    @cached_property
    def _compiled(self) -> tuple[Table, Statement]:
        count = len(inspect.signature(self.build).parameters)
        rows = self.build(*(RawSQL(f"${number + 1}", ()) for number in range(count)))
        table, operations = table_of(rows.model), connection.ops
        text = operations.compose_sql(*rows.query.sql_with_params())  # type: ignore[attr-defined]
        result: Any = list[table.Row]  # type: ignore[name-defined]
        return table, Statement(self.build.__name__, f"select json_agg({row_json(table, 'a')}) from ({text}) a", result)
