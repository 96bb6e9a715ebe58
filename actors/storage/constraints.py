"""The machine as database constraints, so that raw SQL cannot make an illegal move either."""

from typing import Any

from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import BaseConstraint, Model


class LegalMoves(BaseConstraint):
    """A trigger that refuses a start outside the initial state, an unknown move, and a move with no new version.

    Imports and state migrations pass by setting `forced_version` to the version that they write.
    """

    def __init__(self, *, name: str, initial: str, moves: list[tuple[str, str]]) -> None:
        super().__init__(name=name)
        self.initial, self.moves = initial, moves

    def create_sql(self, model: Any, schema_editor: Any) -> Any:
        name, table = self._names(model, schema_editor)
        moves = schema_editor.quote_value([f"{source}>{target}" for source, target in self.moves])
        return f"""
            create or replace function {name}() returns trigger language plpgsql as $$
            begin
              if tg_op = 'INSERT' then
                if new.status = {schema_editor.quote_value(self.initial)} or new.forced_version = new.version then
                  return new;
                end if;
              elsif new.status = old.status or new.version > old.version and (
                  old.status || '>' || new.status = any({moves}::text[]) or new.forced_version = new.version) then
                return new;
              end if;
              raise check_violation using constraint = tg_name, message = concat(
                'illegal move of ', tg_table_name, ' ', new.id, ' from ', coalesce(old.status, 'nothing'),
                ' (version ', old.version, ') to ', new.status, ' (version ', new.version, ')');
            end $$;
            create or replace trigger {name} before insert or update on {table}
              for each row execute function {name}()"""

    def constraint_sql(self, model: Any, schema_editor: Any) -> Any:
        schema_editor.deferred_sql.append(self.create_sql(model, schema_editor))

    def remove_sql(self, model: Any, schema_editor: Any) -> Any:
        return f"drop function if exists {self._names(model, schema_editor)[0]} cascade"

    def _names(self, model: type[Model], schema_editor: BaseDatabaseSchemaEditor) -> tuple[str, str]:
        return schema_editor.quote_name(self.name), schema_editor.quote_name(model._meta.db_table)

    def validate(self, *args: Any, **kwargs: Any) -> None:
        """A form cannot change the status, so it has nothing to check."""

    def deconstruct(self) -> tuple[str, Any, dict[str, Any]]:
        path, args, options = super().deconstruct()
        return path, args, {**options, "initial": self.initial, "moves": self.moves}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LegalMoves) and self.deconstruct() == other.deconstruct()
