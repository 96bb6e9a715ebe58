"""Notices that a plain model has become an actor, and writes its adoption in place of Django's blocking changes."""

import copy
from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.core.management import CommandError
from django.db import connection, migrations, models
from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ModelState

from actors.adoption.operations import AdoptActor
from actors.declare.registry import ActorType
from actors.rollout.autodetector import MachineAutodetector
from actors.rollout.field_changes import column_of
from actors.rollout.fields import history_of
from actors.storage.constraints import Rules

_ENGINE_COLUMNS = "tenant", "key", "version", "forced_version", "created_at", "updated_at"


class AdoptionAutodetector(MachineAutodetector):
    """Each operation is applied to the old state first, so that Django finds no difference there.

    Renames come before Django's own changes, which include the history's table, and the adoption after them.
    """

    def _detect_changes(self, *args: Any, **options: Any) -> Any:
        first: dict[str, list[Operation]] = {}
        last: dict[str, list[Operation]] = {}
        for before, after in self._new_actors():
            for operation in self._adoption(before, after):
                (last if isinstance(operation, AdoptActor) else first).setdefault(after.app_label, []).append(operation)
        changes = super()._detect_changes(*args, **options)
        for app_label, operations in last.items():
            earlier = changes[app_label]
            earlier[0].operations[:0] = first.get(app_label, [])
            migration: Any = _Adoption("auto_adoption", app_label)
            migration.operations, migration.dependencies = operations, [*self.engine, (app_label, earlier[-1].name)]
            earlier.append(migration)
        return changes

    def _new_actors(self) -> list[tuple[ModelState, ModelState]]:
        old, new = self.from_state.models, self.to_state.models
        return [
            (old[key], new[key])
            for key in sorted(old.keys() & new.keys())
            if "forced_version" in new[key].fields.keys() - old[key].fields.keys()
            and hasattr(apps.get_model(*key), "actor_type")
        ]

    def _adoption(self, before: ModelState, after: ModelState) -> Iterator[Operation]:
        model: Any = apps.get_model(after.app_label, after.name)
        own_history = self.from_state.models.get((after.app_label, history_of(after.name)))
        earlier_history = _table(own_history) if own_history else None
        operations = list(_renames(before, after))
        if own_history:
            # The old code goes on writing to that table, so only Django forgets it.
            forget = migrations.DeleteModel(own_history.name)
            operations.append(migrations.SeparateDatabaseAndState(state_operations=[forget]))
        for operation in operations:
            operation.state_forwards(after.app_label, self.from_state)
            yield operation

        _refuse_if_unfit(model.actor_type, before, after, earlier_history)
        fields = {name: after.fields[name] for name in _ENGINE_COLUMNS if name not in before.fields}
        declared = after.options["constraints"]
        constraints = [one for one in declared if getattr(one, "fields", None) == ("tenant", "key")][-1:]
        if rules := Rules.among(declared):
            # The column keeps its index or its lack of one. If the model differs, Django then changes that.
            indexed = vars(before.fields["status"])["db_index"]
            status: Any = models.TextField(db_column=after.fields["status"].db_column, db_index=indexed)
            fields["status"], constraints = status, [*constraints, *rules]
        identity = model.actor_type.identity
        adoption = AdoptActor(
            after.name_lower,
            stored_name=model.actor_type.name,
            fields=fields,
            constraints=constraints,
            key_field=identity.key_field,
            tenant_field=identity.tenant_field,
            earlier_history=earlier_history,
        )
        adoption.state_forwards(after.app_label, self.from_state)
        yield adoption


class _Adoption(migrations.Migration):
    atomic = False

    def suggest_name(self) -> str:
        return "_".join(str(operation.migration_name_fragment) for operation in self.operations)


def _table(model: ModelState) -> str:
    return str(model.options.get("db_table") or f"{model.app_label}_{model.name_lower}")


def _renames(before: ModelState, after: ModelState) -> Iterator[Operation]:
    """For each field that has a new name and has kept its column. They change nothing in the database."""
    names = {column_of(name, field): name for name, field in after.fields.items()}
    for name, field in before.fields.items():
        new_name = names.get(column := column_of(name, field), name)
        if new_name != name and new_name not in before.fields:
            pinned = copy.copy(field)
            pinned.db_column = column
            yield migrations.AlterField(after.name_lower, name, pinned)
            yield migrations.RenameField(after.name_lower, name, new_name)


def _refuse_if_unfit(actor_type: ActorType, before: ModelState, after: ModelState, earlier_history: str | None) -> None:
    def refuse(way_out: str) -> CommandError:
        return CommandError(f"{actor_type.model._meta.label} cannot become an actor yet. {way_out}")

    old_id = before.fields.get("id")
    if old_id is None or old_id.is_relation or old_id.db_type(connection) != after.fields["id"].db_type(connection):
        name, pk = next((name, field) for name, field in before.fields.items() if field.primary_key)
        options = "" if name == "id" else f', db_column="{column_of(name, pk)}"'
        raise refuse(f"Keep its primary key, as in `id = models.{type(pk).__name__}(primary_key=True{options})`.")
    for name in {"tenant", "key", "version"} & before.fields.keys():
        column = column_of(name, before.fields[name])
        raise refuse(f'The engine needs the name `{name}`. Keep your field under another, with db_column="{column}".')
    if not actor_type.identity.key_field:
        raise refuse('Say which unique field gives each row its key, as in `key_field = "id"`.')
    if earlier_history == actor_type.model.history.model._meta.db_table:
        raise refuse(f'Old code still writes to {earlier_history}. Set `history_table = "{_table(after)}_history"`.')
    if actor_type.machine:
        status = before.fields.get("status")
        if not isinstance(status, models.CharField | models.TextField):
            raise refuse(
                "Its `status` must be a text column that the table already has. Name that with `db_column`, or add "
                "and fill one first, or leave the machine out and keep the column as a plain field."
            )
