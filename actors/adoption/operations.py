"""The two migration operations of an adoption. Each needs a migration with `atomic = False`."""

from typing import Any

from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.operations.base import Operation, OperationCategory
from django.db.migrations.state import ProjectState
from django.db.models import BaseConstraint, Field, UniqueConstraint

from actors.adoption.conversion import Conversion
from actors.rollout.fields import history_of


class _Adopting(Operation):
    category = OperationCategory.ALTERATION
    reduces_to_sql = False
    model_name: str

    def references_model(self, name: str, app_label: str) -> bool:
        return name.lower() in (self.model_name.lower(), history_of(self.model_name))

    def conversion(self, app_label: str, editor: BaseDatabaseSchemaEditor, state: ProjectState) -> Conversion | None:
        model = state.apps.get_model(app_label, self.model_name)
        return Conversion(editor, model) if self.allow_migrate_model(editor.connection.alias, model) else None


class AdoptActor(_Adopting):
    """Gives a table the engine's columns and constraints, and each row a first version. `makemigrations` writes it.

    Until `FinishAdoption`, code that knows nothing of actors can still write to the table.
    """

    def __init__(
        self,
        model_name: str,
        stored_name: str,
        fields: "dict[str, Field[Any, Any]]",
        constraints: list[BaseConstraint],
        key_field: str,
        tenant_field: str | None = None,
        earlier_history: str | None = None,
    ) -> None:
        self.model_name, self.stored_name, self.fields, self.constraints = model_name, stored_name, fields, constraints
        self.key_field, self.tenant_field, self.earlier_history = key_field, tenant_field, earlier_history
        #: A status among the fields is the table's own, which becomes text.
        self.added = [name for name in fields if name != "status"]

    def describe(self) -> str:
        return f"Make {self.model_name} an actor"

    @property
    def migration_name_fragment(self) -> str:
        return f"adopt_{self.model_name.lower()}"

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        model = self.model_name.lower()
        for name, field in self.fields.items():
            change = state.add_field if name in self.added else state.alter_field
            change(app_label, model, name, field, True)
        for constraint in self.constraints:
            state.add_constraint(app_label, model, constraint)

    def database_forwards(
        self, app_label: str, schema_editor: BaseDatabaseSchemaEditor, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        if not (table := self.conversion(app_label, schema_editor, to_state)):
            return
        table.refuse_unfit_rows(self.key_field)
        bridge = table.sql.bridge(self.stored_name, self.key_field, self.tenant_field, self.added)
        table.add_columns(self.added, bridge)
        if self.earlier_history:
            table.set_aside(self.earlier_history)
        table.fill_rows()
        table.require_values(list(self.fields))
        table.make_keys_unique(next(one for one in self.constraints if isinstance(one, UniqueConstraint)))
        table.enforce_machine()

    def database_backwards(
        self, app_label: str, schema_editor: BaseDatabaseSchemaEditor, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        if table := self.conversion(app_label, schema_editor, from_state):
            table.undo(self.added, to_state.apps.get_model(app_label, self.model_name))


class FinishAdoption(_Adopting):
    """For when the old code has stopped. From here on, the table changes only through messages."""

    def __init__(self, model_name: str) -> None:
        self.model_name = model_name

    def describe(self) -> str:
        return f"Finish making {self.model_name} an actor"

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        """It changes only triggers and rows."""

    def database_forwards(
        self, app_label: str, schema_editor: BaseDatabaseSchemaEditor, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        if table := self.conversion(app_label, schema_editor, to_state):
            table.copy_earlier_history()
            table.drop_bridge()

    def database_backwards(
        self, app_label: str, schema_editor: BaseDatabaseSchemaEditor, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        """Old code can write again once `AdoptActor` has been undone too."""
