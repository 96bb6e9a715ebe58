"""The steps by which a table becomes an actor's. None holds up writes for long, and each can be run again."""

import time
from collections.abc import Sequence
from typing import Any

from django.core.management import CommandError
from django.db import IntegrityError
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.backends.utils import truncate_name
from django.db.models import BaseConstraint, Model

from actors.rollout import patience
from actors.rollout.fields import history_of
from actors.storage import adoption_sql
from actors.storage.adoption_sql import AdoptionSql
from actors.storage.constraints import Rules

#: Rows to a transaction, which old code may have to wait for.
BATCH = 1000
_PAUSE = 0.05


class Conversion:
    def __init__(self, editor: BaseDatabaseSchemaEditor, model: type[Model]) -> None:
        self.editor, self.model, self.label = editor, model, model._meta.label
        history = model._meta.apps.get_model(model._meta.app_label, history_of(model.__name__))
        self.sql = AdoptionSql(editor, model, history)
        self.table = self.sql.table
        self.rules = Rules.among(model._meta.constraints)

    def refuse_unfit_rows(self, key_field: str) -> None:
        """Before anything changes, since a constraint that the old code breaks would make its writes fail."""
        if self.editor.connection.in_atomic_block:
            raise CommandError(f"Adopting {self.label} needs a migration of its own, with `atomic = False`.")
        key = self.sql.column(key_field)
        if self._rows(f"select 1 from {self.table} where {key} is null or length({key}::text) > 255 limit 1"):
            raise CommandError(f"A row of {self.label} has no {key_field}, or one too long for a key. Give it one.")
        if self.rules:
            used = self._rows(f"select distinct {self.sql.column('status')} from {self.table} order by 1")
            if unknown := [repr(state) for (state,) in used if state not in self.rules.states]:
                raise CommandError(
                    f"{self.label} has rows whose status is {', '.join(unknown[:20])}, which its machine lacks. "
                    "Update those rows, or declare the states and make this migration again."
                )

    def add_columns(self, names: Sequence[str], bridge: list[str]) -> None:
        """Empty, so that no row is rewritten, and together with the triggers that fill them from now on."""
        changes = []
        for field in (field for field in self.model._meta.fields if field.name in names):
            collation = getattr(field, "db_collation", None)
            kind = f"{field.db_type(self.editor.connection)}" + (f' collate "{collation}"' if collation else "")
            changes.append(f"add column if not exists {self.sql.column(field.name)} {kind}")
        if self.rules:
            # From varchar, this changes only the catalogue.
            changes.append(f"alter column {self.sql.column('status')} type text")
        self._alone(f"alter table {self.table} {', '.join(changes)}", *bridge)

    def set_aside(self, earlier_history: str) -> None:
        """No model stands for that table any more, so its foreign key would keep users from being deleted."""
        table = self.editor.quote_name(earlier_history)
        keys = [name for name, kind in self._rows(adoption_sql.CONSTRAINTS, table) if kind == "f"]
        self._alone(
            *(f"alter table {table} drop constraint {self.editor.quote_name(name)}" for name in keys),
            f"comment on function {self.sql.record} is {self.editor.quote_value(earlier_history)}",
        )

    def fill_rows(self) -> None:
        give_up_at = time.monotonic() + patience.PERSISTENCE
        while self._rows(self.sql.any_unfilled()):
            if time.monotonic() > give_up_at:
                raise CommandError(f"A long transaction holds rows of {self.label}. Run `migrate` again after it.")
            last: list[Any] = []
            while filled := self._rows(self.sql.fill(BATCH, resuming=bool(last)), *last):
                last, give_up_at = list(filled[0]), time.monotonic() + patience.PERSISTENCE
            time.sleep(_PAUSE)

    def require_values(self, names: Sequence[str]) -> None:
        """PostgreSQL takes NOT NULL from a valid CHECK without reading the table, which it would do under lock."""
        columns = [self.sql.column(f.name) for f in self.model._meta.fields if f.name in names and not f.null]
        name = self.editor.quote_name(truncate_name(f"{self.model._meta.db_table}_filled", 63))
        self._add_check(name, f"constraint {name} check ({' and '.join(f'{c} is not null' for c in columns)})")
        required = ", ".join(f"alter column {column} set not null" for column in columns)
        self._alone(f"alter table {self.table} {required}", f"alter table {self.table} drop constraint {name}")

    def make_keys_unique(self, constraint: BaseConstraint) -> None:
        if constraint.name in dict(self._rows(adoption_sql.CONSTRAINTS, self.table)):
            return
        name, columns = self.editor.quote_name(constraint.name), ", ".join(map(self.sql.column, ("tenant", "key")))
        drop = f"drop index concurrently if exists {name}"  # A build that failed leaves its index behind.
        self._execute(drop)
        try:
            self._execute(f"create unique index concurrently {name} on {self.table} ({columns})")
        except IntegrityError as error:
            self._execute(drop)
            raise CommandError(f"Two rows of {self.label} have the same key. {error}") from None
        self._alone(f"alter table {self.table} add constraint {name} unique using index {name}")

    def enforce_machine(self) -> None:
        if self.rules:
            check, trigger = self.rules
            self._add_check(self.editor.quote_name(check.name), str(check.constraint_sql(self.model, self.editor)))
            self._alone(trigger.create_sql(self.model, self.editor))

    def copy_earlier_history(self) -> None:
        ((table,),) = self._rows(adoption_sql.EARLIER_HISTORY, self.sql.record)
        introspection = self.editor.connection.introspection
        if table not in introspection.table_names():
            return
        with self.editor.connection.cursor() as cursor:
            columns = [column.name for column in introspection.get_table_description(cursor, table)]
        copy = self.sql.copy_earlier_history(table, columns)
        last: list[Any] = []
        while ids := self._rows(self.sql.next_ids(BATCH, resuming=bool(last)), *last):
            last = list(ids[-1])
            self.editor.execute(copy, [*ids[0], *last])

    def drop_bridge(self) -> None:
        self._alone(self.sql.drop_bridge())

    def undo(self, names: Sequence[str], plain: type[Model]) -> None:
        """Back to the plain model, with the rows as they stand."""
        changes = [f"drop column if exists {self.sql.column(name)}" for name in names]
        statements = [self.sql.drop_bridge(), f"truncate {self.sql.history}"]
        if self.rules:
            status: Any = plain._meta.get_field("status")
            column = f"alter column {self.sql.column('status')}"
            statements.append(self.rules.trigger.remove_sql(self.model, self.editor))
            changes.append(f"drop constraint if exists {self.editor.quote_name(self.rules.check.name)}")
            changes.append(f"{column} type {status.db_type(self.editor.connection)}")
            changes += [f"{column} drop not null"] if status.null else []
        self._alone(*statements, f"alter table {self.table} {', '.join(changes)}")

    def _add_check(self, name: str, definition: str) -> None:
        """It is validated in a transaction of its own, under a lock that lets writes through."""
        drop = f"alter table {self.table} drop constraint if exists {name}"
        self._alone(f"{drop}, add {definition} not valid")
        validate = f"alter table {self.table} validate constraint {name}"
        try:
            patience.persist(self.editor, self.model._meta.db_table, lambda: self._execute(validate))
        except IntegrityError:
            self._alone(drop)
            raise

    def _alone(self, *statements: str) -> None:
        patience.alone(self.editor, self.model._meta.db_table, lambda: self._execute(*statements))

    def _execute(self, *statements: str) -> None:
        for statement in statements:
            self.editor.execute(statement, None)

    def _rows(self, query: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with self.editor.connection.cursor() as cursor:
            cursor.execute(query, parameters or None)
            return list(cursor.fetchall())
