"""The machine as database constraints, so that raw SQL cannot make an illegal move either."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import msgspec
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import BaseConstraint, CheckConstraint, Model, Q

from actors.storage.rollout_sql import LIVE, TriggerNote


def column_of(model: type[Model], name: str) -> str:
    return next(str(field.column) for field in model._meta.fields if field.name == name)


def known_states(name: str, states: Iterable[str]) -> CheckConstraint:
    return CheckConstraint(condition=Q(status__in=list(states)), name=name)


def move_names(initial: str, moves: Iterable[tuple[str, str]]) -> list[str]:
    """Moves as the trigger and the process reports spell them. A start is a move from nothing."""
    return [f">{initial}", *(f"{source}>{target}" for source, target in moves)]


class LegalMoves(BaseConstraint):
    """A trigger that refuses a start outside the initial state, an unknown move, and a move with no new version.

    Imports and state migrations pass by setting `forced_version` to the version that they write.
    """

    def __init__(self, *, name: str, initial: str, moves: list[tuple[str, str]]) -> None:
        super().__init__(name=name)
        self.initial, self.moves = initial, moves

    @property
    def move_names(self) -> list[str]:
        return move_names(self.initial, self.moves)

    def function_sql(self, model: type[Model], editor: BaseDatabaseSchemaEditor, note: TriggerNote) -> str:
        """The rules are all in the trigger's function, since replacing that takes no lock on the table."""
        id, status, version = (editor.quote_name(column_of(model, name)) for name in ("id", "status", "version"))
        name, text = editor.quote_name(self.name), editor.quote_value
        # A move that was taken out stays legal while a live process still has it. Legal moves return before this query.
        still_in_use = f"""
              if move = any({text(note.retired)}::text[]) and (tg_op = 'INSERT' or new.{version} > old.{version})
              then
                if exists (select from actors_processreport
                           where {LIVE} and machines -> tg_table_name::text -> 'moves' ? move) then
                  return new;
                end if;
              end if;"""
        return f"""
            create or replace function {name}() returns trigger language plpgsql as $body$
            declare
              move text;
            begin
              if tg_op = 'INSERT' then
                if new.{status} = {text(self.initial)} or new.forced_version = new.{version} then
                  return new;
                end if;
              elsif new.{status} = old.{status} or new.{version} > old.{version} and (
                  old.{status} || '>' || new.{status} = any({text(note.moves)}::text[])
                  or new.forced_version = new.{version}) then
                return new;
              end if;
              move := concat(old.{status}, '>', new.{status});{still_in_use if note.retired else ""}
              raise check_violation using constraint = tg_name, message = concat(
                'illegal move of ', tg_table_name, ' ', new.{id}, ' from ', coalesce(old.{status}, 'nothing'),
                ' (version ', old.{version}, ') to ', new.{status}, ' (version ', new.{version}, ')');
            end $body$;
            {self.note_sql(editor, note)}"""

    def note_sql(self, editor: BaseDatabaseSchemaEditor, note: TriggerNote) -> str:
        text = editor.quote_value(msgspec.json.encode(note).decode())
        return f"comment on function {editor.quote_name(self.name)} is {text}"

    def create_sql(self, model: Any, schema_editor: Any) -> Any:
        name, table = schema_editor.quote_name(self.name), schema_editor.quote_name(model._meta.db_table)
        return f"""{self.function_sql(model, schema_editor, TriggerNote(self.move_names, fresh=True))};
            create or replace trigger {name} before insert or update on {table}
              for each row execute function {name}()"""

    def constraint_sql(self, model: Any, schema_editor: Any) -> Any:
        schema_editor.deferred_sql.append(self.create_sql(model, schema_editor))

    def remove_sql(self, model: Any, schema_editor: Any) -> Any:
        return f"drop function if exists {schema_editor.quote_name(self.name)} cascade"

    def validate(self, *args: Any, **kwargs: Any) -> None:
        """A form cannot change the status, so it has nothing to check."""

    def deconstruct(self) -> tuple[str, Any, dict[str, Any]]:
        path, args, options = super().deconstruct()
        return path, args, {**options, "initial": self.initial, "moves": self.moves}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LegalMoves) and self.deconstruct() == other.deconstruct()


class Rules(NamedTuple):
    """The two constraints of one machine."""

    check: CheckConstraint
    trigger: LegalMoves

    @classmethod
    def among(cls, constraints: Sequence[BaseConstraint]) -> Self | None:
        """From a model's constraints, as the code or a migration has them."""
        checks = [c for c in constraints if isinstance(c, CheckConstraint) and _states_in(c)]
        trigger = next((c for c in constraints if isinstance(c, LegalMoves)), None)
        return cls(checks[-1], trigger) if checks and trigger else None

    @property
    def states(self) -> list[str]:
        return _states_in(self.check)


def _states_in(check: CheckConstraint) -> list[str]:
    match getattr(check.condition, "children", None):
        case [("status__in", states)]:
            return list(states)
    return []
