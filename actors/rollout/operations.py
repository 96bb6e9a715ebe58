"""Migration operations that change a machine beside live traffic. Each can be run again after a failure."""

from collections.abc import Callable
from typing import Any

from django.db import IntegrityError
from django.db.backends.utils import truncate_name
from django.db.migrations.operations.base import Operation, OperationCategory
from django.db.models import Index

from actors.rollout import objections, patience
from actors.rollout.presence import presence
from actors.storage import rollout_sql as sql
from actors.storage.constraints import LegalMoves, Rules, column_of, known_states
from actors.storage.rollout_sql import Catalogue, TriggerNote


class _Online(Operation):
    category = OperationCategory.ALTERATION
    model_name: str

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        before, after = (state.apps.get_model(app_label, self.model_name) for state in (from_state, to_state))
        if self.allow_migrate_model(schema_editor.connection.alias, after):
            self.apply(schema_editor, before, after)

    database_backwards = database_forwards

    def apply(self, editor: Any, before: Any, after: Any) -> None:
        raise NotImplementedError

    def references_model(self, name: str, app_label: str) -> bool:
        return name.lower() == self.model_name.lower()


class AlterMachine(_Online):
    """Gives an actor's CHECK and trigger these states and moves. Its migration needs `atomic = False`."""

    def __init__(self, model_name: str, states: list[str], initial: str, moves: list[tuple[str, str]]) -> None:
        self.model_name, self.states, self.initial, self.moves = model_name, states, initial, moves

    def describe(self) -> str:
        return f"Alter the states and moves of {self.model_name}"

    @property
    def migration_name_fragment(self) -> str:
        return f"{self.model_name.lower()}_states"

    def state_forwards(self, app_label: str, state: Any) -> None:
        model = self.model_name.lower()
        old = Rules.among(state.models[app_label, model].options["constraints"])
        assert old, f"{self.model_name} has no machine to alter."
        trigger = LegalMoves(name=old.trigger.name, initial=self.initial, moves=self.moves)
        for constraint in known_states(old.check.name, self.states), trigger:
            state.alter_constraint(app_label, model, constraint.name, constraint)

    def apply(self, editor: Any, before: Any, after: Any) -> None:
        old, new = (Rules.among(model._meta.constraints) for model in (before, after))
        assert old and new
        _MachineChange(editor, after, old, new).run()


class _MachineChange:
    def __init__(self, editor: Any, model: Any, old: Rules, new: Rules) -> None:
        self.editor, self.model, self.new, self.label = editor, model, new, model._meta.label
        self.catalogue = Catalogue(editor.connection, model._meta.db_table, column_of(model, "status"))
        self.draft = known_states(_draft(new.check.name), new.states)
        names = {"table": model._meta.db_table, "name": new.check.name, "draft": self.draft.name}
        self.names = {role: editor.quote_name(name) for role, name in names.items()}
        self.allowed, self.note = old.states, TriggerNote(old.trigger.move_names)
        if not editor.collect_sql:
            # A squashed migration may have only just created the table.
            for statement in [s for s in editor.deferred_sql if self.editor.quote_name(new.trigger.name) in str(s)]:
                editor.deferred_sql.remove(statement)
                editor.execute(statement, None)
            # The database is asked, because an earlier run may have got part of the way.
            self.allowed = self.catalogue.allowed(new.check.name) or self.allowed
            self.note = self.catalogue.note(new.trigger.name) or self.note
        self.added = [state for state in new.states if state not in self.allowed]
        self.dropped = [state for state in self.allowed if state not in new.states]

    def run(self) -> None:
        if not self.editor.collect_sql:
            self._refuse_if_unsafe()
        if not (self.added or self.dropped):
            return self._replace_trigger()
        # The old CHECK stays until the new one is valid, so the table is never without one.
        check = self.draft.constraint_sql(self.model, self.editor)
        self._alone(lambda: self._execute(sql.ADD_CHECK, check=check))
        try:
            patience.persist(self.editor, self.catalogue.table, lambda: self._execute(sql.VALIDATE_CHECK))
        except IntegrityError:
            self._alone(lambda: self._execute(sql.DROP_CHECK, name=self.names["draft"]))
            raise objections.cannot_drop(self.label, " or ".join(self.dropped), "a row has just entered it") from None
        return self._alone(self._switch)

    def _refuse_if_unsafe(self) -> None:
        if not self.note.fresh:
            objections.check_change(self.label, self.allowed, self.new.states, self.new.trigger.initial)
            if (self.added or self.dropped) and self.editor.connection.in_atomic_block:
                raise objections.OutOfOrder(
                    f"In one transaction, changing the states of {self.label} would hold up every write. "
                    "Give AlterMachine a migration of its own, with `atomic = False`."
                )
        for state in self.dropped:
            if rows := self.catalogue.counts([state]).get(state):
                raise objections.cannot_drop(self.label, state, f"it still has rows ({rows:,})")
            users = [process for process in self.catalogue.processes(but=presence.id) if state in process.states]
            if users and not self.note.fresh and state not in self.catalogue.disabled():
                reason = f"it is enabled, and in use by {objections.named(users)}"
                raise objections.cannot_drop(self.label, state, reason)

    def _switch(self) -> None:
        self._execute(sql.DROP_CHECK)
        self._execute(sql.RENAME_CHECK)
        self._replace_trigger()
        if not self.note.fresh:
            # A dropped state stays disabled, so that old code gets a refusal and not a broken CHECK.
            for state in *self.added, *self.dropped:
                self.editor.execute(sql.DISABLE, [self.catalogue.table, state, state in self.dropped])

    def _replace_trigger(self) -> None:
        moves, fresh = self.new.trigger.move_names, self.note.fresh
        earlier = {*self.note.moves, *self.note.retired} - set(moves)
        gone = tuple(f">{state}" for state in self.dropped)
        retired = [] if fresh else sorted(move for move in earlier if not move.endswith(gone))
        self.editor.execute(
            self.new.trigger.function_sql(self.model, self.editor, TriggerNote(moves, retired, fresh)), None
        )

    def _execute(self, statement: str, **parts: object) -> None:
        self.editor.execute(statement.format_map(self.names | parts), None)

    def _alone(self, step: Callable[[], None]) -> None:
        patience.alone(self.editor, self.catalogue.table, step)


class ReplaceIndex(_Online):
    """Rebuilds a partial index whose condition lists states. The old one serves until the new one is ready."""

    def __init__(self, model_name: str, index: Index) -> None:
        self.model_name, self.index = model_name, index

    def describe(self) -> str:
        return f"Rebuild index {self.index.name} on {self.model_name}"

    @property
    def migration_name_fragment(self) -> str:
        return self.index.name.lower()

    def state_forwards(self, app_label: str, state: Any) -> None:
        state.remove_index(app_label, self.model_name.lower(), self.index.name)
        state.add_index(app_label, self.model_name.lower(), self.index)

    def apply(self, editor: Any, before: Any, after: Any) -> None:
        index = next(index for index in after._meta.indexes if index.name == self.index.name)
        draft, online = index.clone(), not editor.connection.in_atomic_block
        draft.name = _draft(index.name)
        editor.remove_index(after, draft, concurrently=online)
        editor.add_index(after, draft, concurrently=online)
        editor.remove_index(after, index, concurrently=online)
        editor.execute(sql.RENAME_INDEX.format(draft=editor.quote_name(draft.name), name=editor.quote_name(index.name)))


def _draft(name: str) -> str:
    return truncate_name(f"{name}_next", 63)
