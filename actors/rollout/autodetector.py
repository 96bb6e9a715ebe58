"""Has `makemigrations` write an actor's changes as operations that are safe beside live traffic."""

from collections.abc import Iterator
from typing import Any

from django.db import migrations
from django.db.migrations.autodetector import MigrationAutodetector
from django.db.migrations.operations.base import Operation

from actors.rollout.field_changes import FieldChanges
from actors.rollout.objections import check_change
from actors.rollout.operations import AlterMachine, ReplaceIndex
from actors.storage.constraints import Rules


class MachineAutodetector(MigrationAutodetector):
    """An app's changed machines get a last migration of their own, as it cannot run in one transaction."""

    def changes(self, graph: Any, *args: Any, **options: Any) -> Any:
        self.engine = graph.leaf_nodes("actors")
        return super().changes(graph, *args, **options)

    def _detect_changes(self, *args: Any, **options: Any) -> Any:
        online: dict[str, list[Operation]] = {}
        for app_label, model in sorted(self.from_state.models.keys() & self.to_state.models.keys()):
            for operation in list(self._online_operations(app_label, model)):
                # Applied to the earlier state, so that Django finds no difference and writes no operation of its own.
                operation.state_forwards(app_label, self.from_state)
                online.setdefault(app_label, []).append(operation)
        fields = {app: FieldChanges(app, self.from_state) for app in {app for app, _ in self.from_state.models}}
        ask = self.questioner.ask_rename
        # A field that takes over another's column is a rename. There is no need to ask, and --noinput would say no.
        self.questioner.ask_rename = lambda model, old, new, field: (  # type: ignore[method-assign,assignment]
            any(app.is_renamed(model, old, field) for app in fields.values()) or ask(model, old, new, field)
        )
        changes = super()._detect_changes(*args, **options)  # type: ignore[misc]
        for app_label in changes.keys() & fields.keys():
            fields[app_label].rewrite(changes[app_label], self.engine)
        for app_label, operations in online.items():
            earlier = changes.setdefault(app_label, [])
            migration: Any = _MachineMigration("auto_machines", app_label)
            migration.operations = operations
            migration.dependencies = [*self.engine, *((app_label, last.name) for last in earlier[-1:])]
            earlier.append(migration)
        return changes

    def _online_operations(self, app_label: str, model: str) -> Iterator[Operation]:
        before, after = (state.models[app_label, model] for state in (self.from_state, self.to_state))
        old, new = (Rules.among(state.options.get("constraints", [])) for state in (before, after))
        if old is None or new is None or old == new or old.trigger.name != new.trigger.name:
            return
        check_change(f"{app_label}.{after.name}", old.states, new.states, new.trigger.initial)
        yield AlterMachine(model, new.states, new.trigger.initial, new.trigger.moves)
        indexes = {index.name: index for index in before.options["indexes"]}
        for index in after.options["indexes"]:
            if (was := indexes.get(index.name)) and was.condition != index.condition and was.fields == index.fields:
                yield ReplaceIndex(model, index)


class _MachineMigration(migrations.Migration):
    atomic = False

    def suggest_name(self) -> str:
        return "_".join(op.migration_name_fragment for op in self.operations if isinstance(op, AlterMachine))
