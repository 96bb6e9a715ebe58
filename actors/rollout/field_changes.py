"""Rewrites the operations that Django finds for the fields of actors and children, or refuses unsafe ones."""

from typing import Any

from django.db import connection, migrations
from django.db.migrations.operations.base import Operation
from django.db.migrations.operations.fields import FieldOperation
from django.db.migrations.state import ProjectState

from actors.rollout import objections
from actors.rollout.fields import AddActorField, AlterActorField, PauseWrites, RemoveActorField, history_of
from actors.rollout.presence import written_models


def column_of(name: str, field: Any) -> str:
    """A migration's fields are bound to no model, and so do not know their columns."""
    return str(field.db_column or (f"{name}_id" if field.is_relation else name))


class FieldChanges:
    """For one app. Make it before Django looks for changes, which edits the earlier state."""

    def __init__(self, app_label: str, before: ProjectState) -> None:
        self.app_label = app_label
        models = [model for model in written_models() if model._meta.app_label == app_label]
        fields = {name: dict(state.fields) for (app, name), state in before.models.items() if app == app_label}
        #: The earlier fields of each model that the write path wrote already. One that is being adopted has none.
        self.fields: dict[str, dict[str, Any]] = {}
        self.histories: set[str] = set()
        for model in models:
            name = str(model._meta.model_name)
            if not hasattr(model, "actor_type"):
                self.fields |= {name: fields[name]} if name in fields else {}
            elif "history_command" in fields.get(history_of(name), ()):
                self.fields |= {name: fields[name], history_of(name): fields[history_of(name)]}
                self.histories.add(history_of(name))

    def is_renamed(self, model_name: str, old_name: str, field: Any) -> bool:
        """Whether a new field has taken over the column of one that is gone."""
        old = self.fields.get(model_name, {}).get(old_name)
        return old is not None and field.db_column == column_of(old_name, old)

    def rewrite(self, written: list[Any], engine: list[tuple[str, str]]) -> None:
        """`engine` is the engine's newest migration, which has the functions that the new operations use."""
        found = [op for migration in written for op in migration.operations if self._concerns(op)]
        self._refuse_unsafe([op for op in found if op.model_name_lower not in self.histories])
        history_fields = {(op.model_name_lower, op.name): op.field for op in found if type(op) is migrations.AddField}
        for migration in written:
            operations = [new for op in migration.operations for new in self._replace(op, history_fields)]
            if online := [op for op in operations if isinstance(op, AddActorField | RemoveActorField)]:
                names = dict.fromkeys(n for op in online for n in (op.model_name_lower, history_of(op.model_name)))
                operations.insert(operations.index(online[0]), PauseWrites([n for n in names if n in self.fields]))
                migration.dependencies = [*migration.dependencies, *engine]
            migration.operations = operations

    def _concerns(self, operation: Any) -> bool:
        if not isinstance(operation, FieldOperation) or operation.model_name_lower not in self.fields:
            return False
        field = vars(operation).get("field") or self.fields[operation.model_name_lower].get(operation.name)
        return field is not None and not field.many_to_many

    def _replace(self, operation: Any, history_fields: dict[tuple[str, str], Any]) -> list[Operation]:
        if not self._concerns(operation):
            return [operation]
        model, name = operation.model_name_lower, operation.name
        match operation:
            case migrations.AddField() | migrations.RemoveField() if model in self.histories:
                return []  # Its actor's operation changes both tables.
            case migrations.AddField(field=field, preserve_default=preserve):
                return [AddActorField(model, name, field, preserve, history_fields.get((history_of(model), name)))]
            case migrations.RemoveField():
                return [RemoveActorField(model, name)]
            case migrations.AlterField(field=field, preserve_default=preserve) if (
                old := self.fields[model].get(name)
            ) and _kind(old) != _kind(field):
                return [AlterActorField(model, name, field, preserve)]
        return [operation]

    def _refuse_unsafe(self, operations: list[Any]) -> None:
        added = [op for op in operations if isinstance(op, migrations.AddField)]
        for operation in operations:
            model, name = operation.model_name_lower, operation.name
            label, old = f"{self.app_label}.{model}", self.fields[model].get(name)
            match operation:
                case migrations.RenameField(new_name=new_name) if not self._keeps_column(operation, operations):
                    raise objections.cannot_rename(label, name, new_name, column_of(name, old))
                case migrations.AlterField(field=new) if old and column_of(name, old) != column_of(name, new):
                    raise objections.cannot_rename(label, name, name, column_of(name, old))
                case migrations.RemoveField() if old:
                    for add in added:
                        same_column = column_of(add.name, add.field) == column_of(name, old)
                        if add.model_name_lower == model and (same_column or _kind(add.field) == _kind(old)):
                            raise objections.cannot_replace(label, name, add.name, column_of(name, old))
                    if not _can_be_omitted(old):
                        raise objections.cannot_remove(label, name)

    def _keeps_column(self, rename: Any, operations: list[Any]) -> bool:
        """Before it renames a field that gains a `db_column`, Django alters the field to have that."""
        field = rename.model_name_lower, rename.old_name
        altered = [op.field for op in operations if op.field and (op.model_name_lower, op.name) == field]
        return any(one.db_column for one in [self.fields[field[0]][field[1]], *altered])


def _kind(field: Any) -> str:
    """Its column's type, without a size."""
    return "relation" if field.is_relation else str(field.db_type(connection)).partition("(")[0]


def _can_be_omitted(field: Any) -> bool:
    """Whether new rows can do without a value from the code."""
    if field.unique:
        return bool(field.null and not field.has_default())
    stamped = getattr(field, "auto_now", False) or getattr(field, "auto_now_add", False)
    return bool(field.null or stamped or field.has_default() or field.has_db_default() or field.get_default() == "")
