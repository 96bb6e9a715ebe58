"""How the columns of an actor's or a child's table compare with the code, and which processes still have them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from django.db import connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from actors.rollout import patience
from actors.rollout.objections import OutOfOrder, named
from actors.rollout.presence import presence
from actors.storage import column_sql as sql
from actors.storage.rollout_sql import Catalogue, Process


class Columns:
    def __init__(self, model: Any, db: BaseDatabaseWrapper | Any = connection) -> None:
        self.model, self.db, self.label = model, db, model._meta.label
        self.catalogue = Catalogue(db, model._meta.db_table)

    @cached_property
    def stored(self) -> list[tuple[str, bool, str | None]]:
        return self.catalogue.rows(sql.COLUMNS, self.catalogue.quoted)

    @property
    def retired(self) -> list[str]:
        """The columns whose fields a migration has removed."""
        return [name for name, _, comment in self.stored if comment == sql.RETIRED]

    def has_rows(self) -> bool:
        return bool(self.catalogue.rows(sql.ANY_ROW.format(table=self.catalogue.quoted)))

    def used_by(self, column: str) -> list[Process]:
        """The other live processes that have it. One that reports no columns may have any."""
        return [p for p in self.catalogue.processes(but=presence.id) if column in p.columns or not p.columns]

    def disagreements(self) -> Iterator[str]:
        optional, declared = {name: optional for name, optional, _ in self.stored}, self._declared()
        for name in declared:
            if name not in optional:
                yield f"The database has no column {name}. Run `makemigrations` and `migrate`."
        for name, may_be_omitted in optional.items():
            if not may_be_omitted and name not in declared:
                yield f"The column {name} has no default, and this code has no field for it."

    def left_to_prune(self) -> Iterator[str]:
        for column in self.retired:
            yield (
                f"{self.label} keeps the column {column} for code that has its field. "
                "Once no such code will run again, run `states prune`."
            )

    def prune(self) -> Iterator[str]:
        """Drops the retired columns, from the history too, and gives the name of each."""
        for column in self.retired:
            if column in self._declared():
                raise OutOfOrder(f"This code still has the column {column} of {self.label}. Use a later release.")
            if users := self.used_by(column):
                raise OutOfOrder(
                    f"The column {column} of {self.label} is in use by {named(users)}. Upgrade or stop them first."
                )
            history = [self.model.history.model] if hasattr(self.model, "actor_type") else []
            tables = [model._meta.db_table for model in (self.model, *history)]
            with transaction.atomic(), self.db.schema_editor() as editor:
                patience.lock(editor, tables)
                for table in map(editor.quote_name, tables):
                    editor.execute(sql.DROP_COLUMN.format(table=table, column=editor.quote_name(column)), None)
            yield column

    def _declared(self) -> list[str]:
        return [field.column for field in self.model._meta.concrete_fields]
