"""Migration operations that add and remove a field of an actor or a child, while code with and without it runs."""

import copy
from typing import Any
from uuid import uuid4

from django.db import migrations
from django.db.migrations.operations.base import Operation, OperationCategory
from django.utils import timezone

from actors.rollout import objections, patience
from actors.rollout.columns import Columns
from actors.storage import column_sql as sql

#: Defaults that give each new row a value of its own, and how PostgreSQL does the same.
_IN_SQL: dict[object, str] = {timezone.now: "statement_timestamp()", uuid4: "gen_random_uuid()"}


def history_of(model_name: str) -> str:
    return f"historical{model_name.lower()}"


class PauseWrites(Operation):
    """Locks these models' tables together until the migration ends. One by one, it could deadlock with a write."""

    category = OperationCategory.SQL

    def __init__(self, model_names: list[str]) -> None:
        self.model_names = model_names

    def describe(self) -> str:
        return f"Pause writes to {', '.join(self.model_names)}"

    @property
    def migration_name_fragment(self) -> str:
        return "fields"

    def state_forwards(self, app_label: str, state: Any) -> None:
        """The models stay as they are."""

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        models = [from_state.apps.get_model(app_label, name) for name in self.model_names]
        if self.allow_migrate_model(schema_editor.connection.alias, models[0]) and not schema_editor.collect_sql:
            patience.lock(schema_editor, [model._meta.db_table for model in models])

    def database_backwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        """It would come last, when the changes are made."""


class AddActorField(migrations.AddField):
    """Adds a field to a model and to its history, with a default in the database for code that lacks the field."""

    def __init__(
        self, model_name: str, name: str, field: Any, preserve_default: bool = True, history_field: Any = None
    ) -> None:
        super().__init__(model_name, name, field, preserve_default)
        self.history_field = history_field

    def deconstruct(self) -> Any:
        name, args, options = super().deconstruct()
        return name, args, options | ({"history_field": self.history_field} if self.history_field else {})

    def reduce(self, operation: Operation, app_label: str | None) -> Any:
        """Merged with another operation, it would become a plain AddField and forget the history."""
        return False

    def state_forwards(self, app_label: str, state: Any) -> None:
        for model_name, field in self._fields().items():
            migrations.AddField(model_name, self.name, field, self.preserve_default).state_forwards(app_label, state)

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        models = [to_state.apps.get_model(app_label, name) for name in self._fields()]
        if not self.allow_migrate_model(schema_editor.connection.alias, models[0]):
            return
        field = copy.copy(models[0]._meta.get_field(self.name))
        if field.column in Columns(models[0], schema_editor.connection).retired:
            raise objections.still_retired(models[0]._meta.label, field.column)
        # Django would call a callable default once for each table, and give a row another value than its history.
        field.default, declared = self.field.default, copy.copy(self.field)
        if callable(declared.default) and declared.has_default():
            declared.default = declared.default()
        for model_name in self._fields():
            add = migrations.AddField(model_name, self.name, declared, preserve_default=False)
            add.database_forwards(app_label, schema_editor, from_state, to_state)
        _let_writers_omit(schema_editor, field, *models)
        if self.history_field and hasattr(field.db_default, "resolve_expression"):
            schema_editor.execute(sql.ALIGN_HISTORY.format_map(_names(schema_editor, field, *models)), None)

    def database_backwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        for model_name, field in self._fields().items():
            add = migrations.AddField(model_name, self.name, field)
            add.database_backwards(app_label, schema_editor, from_state, to_state)

    def _fields(self) -> dict[str, Any]:
        history = {history_of(self.model_name): self.history_field} if self.history_field else {}
        return {self.model_name: self.field, **history}


class RemoveActorField(migrations.RemoveField):
    """Takes a field out of a model and its history. Columns that may still be needed stay for `states prune`."""

    def reduce(self, operation: Operation, app_label: str | None) -> Any:
        return False

    def state_forwards(self, app_label: str, state: Any) -> None:
        for removal in self._removals(app_label, state):
            removal.state_forwards(app_label, state)

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        removals = self._removals(app_label, from_state)
        models = [from_state.apps.get_model(app_label, removal.model_name) for removal in removals]
        if not self.allow_migrate_model(schema_editor.connection.alias, models[0]):
            return
        field, columns = models[0]._meta.get_field(self.name), Columns(models[0], schema_editor.connection)
        if schema_editor.collect_sql or columns.has_rows() or columns.used_by(field.column):
            _let_writers_omit(schema_editor, field, *models)
            _comment(schema_editor, models[0], field, sql.RETIRED)
        else:
            for removal in removals:
                removal.database_forwards(app_label, schema_editor, from_state, to_state)

    def database_backwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        model = to_state.apps.get_model(app_label, self.model_name)
        field = model._meta.get_field(self.name)
        if field.column in Columns(model, schema_editor.connection).retired:
            _comment(schema_editor, model, field, field.db_comment)
        else:
            for removal in self._removals(app_label, to_state):
                removal.database_backwards(app_label, schema_editor, from_state, to_state)

    def _removals(self, app_label: str, state: Any) -> list[migrations.RemoveField]:
        names = self.model_name_lower, history_of(self.model_name)
        return [migrations.RemoveField(name, self.name) for name in names if (app_label, name) in state.models]


class AlterActorField(migrations.AlterField):
    """Changes a column's type. A default from `AddActorField` may not convert to the new one, so it goes first."""

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        model = from_state.apps.get_model(app_label, self.model_name)
        field = model._meta.get_field(self.name)
        if self.allow_migrate_model(schema_editor.connection.alias, model) and not field.has_db_default():
            schema_editor.execute(sql.DROP_DEFAULT.format_map(_names(schema_editor, field, model)), None)
        super().database_forwards(app_label, schema_editor, from_state, to_state)


def _let_writers_omit(editor: Any, field: Any, model: Any, history: Any = None) -> None:
    names, default = _names(editor, field, model, history), _default(editor, field)
    editor.execute(sql.SET_DEFAULT.format(**names, default=default), None)
    if history:
        texts = {role: editor.quote_value(name) for role, name in (names | {"column": field.column}).items()}
        noting = sql.NOTING_DEFAULT.format(**texts, default=f"({default})::{field.db_type(editor.connection)}")
        editor.execute(sql.SET_DEFAULT.format(table=names["history"], column=names["column"], default=noting), None)
        editor.execute(sql.COPY_OMITTED.format_map(names), None)


def _default(editor: Any, field: Any) -> str:
    """In SQL, what the field holds in a new row that is given no value for it."""
    if field.has_db_default():
        return str(editor.connection.ops.compose_sql(*editor.db_default_sql(field)))
    if callable(field.default) and field.default in _IN_SQL:
        return _IN_SQL[field.default]
    if getattr(field, "auto_now", False) or getattr(field, "auto_now_add", False):
        return _IN_SQL[timezone.now]
    return str(editor.quote_value(field.get_db_prep_save(field.get_default(), editor.connection)))


def _comment(editor: Any, model: Any, field: Any, comment: str | None) -> None:
    editor.execute(sql.MARK.format(**_names(editor, field, model), comment=editor.quote_value(comment)), None)


def _names(editor: Any, field: Any, model: Any, history: Any = None) -> dict[str, str]:
    names = {"table": model._meta.db_table, "column": field.column, "primary_key": model._meta.pk.column}
    names |= {"history": history._meta.db_table} if history else {}
    return {role: editor.quote_name(name) for role, name in names.items()}
