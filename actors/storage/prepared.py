"""Querysets that are compiled once. Building and planning a simple one takes five times as long as running it."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import connection, models
from django.db.models.expressions import RawSQL

from actors.storage import sql
from actors.storage.actor_sql import row_json
from actors.storage.pipeline import Statement
from actors.storage.rows import Table, table_of

T = TypeVar("T", bound=models.Model)


class Prepared(Generic[T]):
    """Decorates a function that gives a queryset, and gives its instances as a list.

    The function runs once, with placeholders for its arguments, so it can only compare them with columns. One plan
    serves every call, so keep to lookups that have one obvious index. It must not call a function that writes.
    """

    def __init__(self, build: Callable[..., models.QuerySet[T]]) -> None:
        self.build = build

    def __call__(self, *arguments: str | int) -> list[T]:
        table, statement = self._compiled
        return [table.instance(row) for row in sql.query(statement(*arguments), reading=True) or ()]

    def first(self, *arguments: str | int) -> T | None:
        return next(iter(self(*arguments)), None)

    @cached_property
    def _compiled(self) -> tuple[Table, Statement]:
        count = len(inspect.signature(self.build).parameters)
        rows = self.build(*(RawSQL(f"${number + 1}", ()) for number in range(count)))
        table, operations = table_of(rows.model), connection.ops
        text = operations.compose_sql(*rows.query.sql_with_params())  # type: ignore[attr-defined]
        result: Any = list[table.Row]  # type: ignore[name-defined]
        return table, Statement(self.build.__name__, f"select json_agg({row_json(table, 'a')}) from ({text}) a", result)
