"""The SQL that makes a table an actor's, and that stands in for the write path while old code still writes to it."""

from collections.abc import Collection

from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.backends.utils import truncate_name
from django.db.models import Model

from actors.storage.constraints import Rules, column_of

#: A table's triggers fire in the order of their names, and this one must come before the machine's.
TRIGGER = "0_adopting"
#: The tables that old code may still write to.
BRIDGED = f"select tgrelid::regclass::text from pg_trigger where tgname = '{TRIGGER}'"
EARLIER_HISTORY = "select obj_description(to_regproc(%s), 'pg_proc')"
CONSTRAINTS = "select conname, contype from pg_constraint where conrelid = to_regclass(%s)"


class AdoptionSql:
    def __init__(self, editor: BaseDatabaseSchemaEditor, model: type[Model], history: type[Model]) -> None:
        self.editor, self.model, self.quote = editor, model, editor.quote_name
        self.table, self.history = self.quote(model._meta.db_table), self.quote(history._meta.db_table)
        self.id, self.version = self.column("id"), self.column("version")
        self.stamp, self.record = (
            self.quote(truncate_name(f"{model._meta.db_table}_{role}", 63)) for role in ("stamp", "record")
        )

    def column(self, name: str) -> str:
        return self.quote(column_of(self.model, name))

    def bridge(self, stored_name: str, key_field: str, tenant_field: str | None, added: Collection[str]) -> list[str]:
        """Triggers that give each write of the old code what the write path would: a version and its history."""
        return [
            self._stamping(key_field, tenant_field, added),
            self._recording(stored_name),
            f"""create or replace trigger "{TRIGGER}" before insert or update on {self.table}
                for each row execute function {self.stamp}()""",
            f"""create or replace trigger "{TRIGGER}_history" after insert or update on {self.table}
                for each row when (new.forced_version = new.{self.version}) execute function {self.record}()""",
            f"""create or replace trigger "{TRIGGER}_deletes" after delete on {self.table}
                for each row execute function {self.record}()""",
        ]

    def drop_bridge(self) -> str:
        return f"drop function if exists {self.stamp}, {self.record} cascade"

    def _stamping(self, key_field: str, tenant_field: str | None, added: Collection[str]) -> str:
        """Old code does not know the engine's columns, so a write that leaves them alone is one of its own.

        It knows no machine either, so its versions are marked as forced. It may not give a row another key or tenant,
        since letters and refs name the row by those.
        """
        version = self.version
        tenant = f"coalesce(new.{self.column(tenant_field)}::text, '')" if tenant_field else "''"
        address = [self.column(name) for name in (key_field, tenant_field) if name]
        moved = " or ".join(
            f"new.{column} is distinct from old.{column} and new.{column} is not null" for column in address
        )
        fixed = f"The {' and the '.join(filter(None, (key_field, tenant_field)))} of an actor cannot change."
        created, updated = (
            f"new.{name} := actors_now();" if name in added else "" for name in ("created_at", "updated_at")
        )
        return f"""
            create or replace function {self.stamp}() returns trigger language plpgsql as $body$
            begin
              if new.{version} is null then
                new.{version} := 0;
                new.{self.column("tenant")} := {tenant};
                new.{self.column("key")} := new.{self.column(key_field)}::text;
                {created}
              elsif new.{version} = old.{version} and new.forced_version is not distinct from old.forced_version
                  and new::text <> old::text then
                if {moved} then
                  raise check_violation using message = {self.editor.quote_value(fixed)}, detail = tg_table_name;
                end if;
                new.{version} := old.{version} + 1;
              else
                return new;
              end if;
              {updated}
              new.forced_version := new.{version};
              return new;
            end $body$"""

    def _recording(self, stored_name: str) -> str:
        """It runs when the statement has ended. By then a forced version of the engine's own has its history."""
        columns = [self.quote(str(field.column)) for field in self.model._meta.concrete_fields]
        first, name = f"new.{self.version} = 0", self.editor.quote_value(stored_name)
        has_machine = Rules.among(self.model._meta.constraints)
        source = f"case when {first} then '' else old.{self.column('status')} end" if has_machine else "''"
        queued = f"actor = {name} and tenant = old.{self.column('tenant')} and key = old.{self.column('key')}"
        return f"""
            create or replace function {self.record}() returns trigger language plpgsql as $body$
            begin
              if tg_op = 'DELETE' then
                delete from {self.history} where {self.id} = old.{self.id};
                delete from actors_letter where {queued};
                delete from actors_timer where {queued};
              else
                insert into {self.history} (
                  {", ".join(columns)}, history_date, history_type, history_command, history_from, history_by)
                values (
                  {", ".join(f"new.{column}" for column in columns)}, actors_now(),
                  case when {first} then '+' else '~' end,
                  case when {first} then 'adopt' else 'direct_write' end, {source}, '')
                on conflict do nothing;
              end if;
              return null;
            end $body$"""

    def fill(self, size: int, *, resuming: bool) -> str:
        """Touch the next rows that have no version, so that the triggers give them one. Gives the last id.

        It skips locked rows, since waiting for one while holding others could deadlock the old code.
        """
        after = f"and {self.id} > %s" if resuming else ""
        return f"""
            with filled as (
              update {self.table} set {self.version} = null where {self.id} = any(array(
                select {self.id} from {self.table} where {self.version} is null {after}
                order by {self.id} limit {size} for no key update skip locked))
              returning {self.id})
            select {self.id} from filled order by 1 desc limit 1"""

    def any_unfilled(self) -> str:
        return f"select 1 from {self.table} where {self.version} is null limit 1"

    def next_ids(self, size: int, *, resuming: bool) -> str:
        after = f"where {self.id} > %s" if resuming else ""
        return f"select {self.id} from {self.table} {after} order by 1 limit {size}"

    def copy_earlier_history(self, table: str, columns: Collection[str]) -> str:
        """For a range of ids, put django-simple-history's records from before the adoption ahead of version 0.

        A column that its table lacks gets the value of version 0.
        """
        values = {}
        for field in self.model._meta.concrete_fields:
            column = self.quote(str(field.column))
            earlier = f"e.{column}" if field.null else f"coalesce(e.{column}, v.{column})"
            values[column] = earlier if field.column in columns else f"v.{column}"
        order = f"partition by e.{self.id} order by e.history_date desc, e.history_id desc"
        has_status = any(field.name == "status" and field.column in columns for field in self.model._meta.fields)
        values |= {
            self.version: f"-row_number() over ({order})",
            '"forced_version"': "null",
            "history_date": "e.history_date",
            "history_type": "e.history_type",
            "history_change_reason": "e.history_change_reason",
            "history_user_id": "e.history_user_id::text" if "history_user_id" in columns else "null",
            "history_command": "'direct_write'",
            "history_from": f"coalesce(lead(e.{self.column('status')}) over ({order}), '')" if has_status else "''",
            "history_by": "''",
        }
        return f"""
            insert into {self.history} ({", ".join(values)}) select {", ".join(values.values())}
            from {self.quote(table)} e join {self.history} v on v.{self.id} = e.{self.id} and v.{self.version} = 0
            where e.{self.id} between %s and %s and e.history_date < v.history_date
            on conflict do nothing"""
