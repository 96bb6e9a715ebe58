"""The SQL of a rollout: what the catalogue says of a machine, disabled states, process reports and online DDL."""

import re
from typing import Any

import msgspec
from django.db.backends.base.base import BaseDatabaseWrapper

#: Seconds after its last report at which a process counts as dead.
LIFETIME = 30
# The real clock, since `actors_now` can be moved ahead.
LIVE = f"seen_at > clock_timestamp() - interval '{LIFETIME} seconds'"

REPORT = """
    with forgotten as (
      delete from actors_processreport where id in (
        select id from actors_processreport
        where seen_at < now() - interval '1 hour' and id <> %(id)s for update skip locked))
    insert into actors_processreport (id, name, machines, seen_at) values (%(id)s, %(name)s, %(machines)s, now())
    on conflict (id) do update set machines = excluded.machines, seen_at = excluded.seen_at"""
WITHDRAW_REPORT = "delete from actors_processreport where id = %(id)s"

DISABLE = """
    insert into actors_disabledstate (actor_table, state, retiring) values (%s, %s, %s)
    on conflict (actor_table, state) do update set retiring = excluded.retiring"""
ENABLE = "delete from actors_disabledstate where actor_table = %s and state = %s"

SET_LOCK_TIMEOUT = "set local lock_timeout = '{}ms'"
# This lock holds up no write. Waiting for it longer than `deadlock_timeout` makes autovacuum give way.
LOCK_OUT_VACUUM = "lock table {table} in share update exclusive mode"
ADD_CHECK = "alter table {table} drop constraint if exists {draft}, add {check} not valid"
VALIDATE_CHECK = "alter table {table} validate constraint {draft}"
DROP_CHECK = "alter table {table} drop constraint if exists {name}"
RENAME_CHECK = "alter table {table} rename constraint {draft} to {name}"
RENAME_INDEX = "alter index {draft} rename to {name}"


class TriggerNote(msgspec.Struct):
    """What a trigger allows. It is the comment on its function, so the two change together."""

    moves: list[str]
    #: Moves of earlier machines. Each stays legal while a live process reports it.
    retired: list[str] = []
    #: No `migrate` has finished since the trigger was made.
    fresh: bool = False


class Process(msgspec.Struct):
    name: str
    states: list[str]
    columns: list[str]


class Catalogue:
    """Reads what one database holds about one actor table."""

    def __init__(self, db: BaseDatabaseWrapper, table: str, status_column: str = "status") -> None:
        self.db, self.table, self.quoted = db, table, db.ops.quote_name(table)
        self.status = db.ops.quote_name(status_column)

    def allowed(self, check: str) -> list[str]:
        """The states in the CHECK, if there is a valid one."""
        query = """select pg_get_constraintdef(oid) from pg_constraint
                   where conrelid = to_regclass(%s) and conname = %s and convalidated"""
        definitions = self.rows(query, self.quoted, check)
        return [state.replace("''", "'") for (text,) in definitions for state in re.findall(r"'((?:[^']|'')*)'", text)]

    def note(self, trigger: str) -> TriggerNote | None:
        """None if the trigger is missing or switched off."""
        query = """select obj_description(tgfoid, 'pg_proc') from pg_trigger
                   where tgrelid = to_regclass(%s) and tgname = %s and tgenabled in ('O', 'A')"""
        notes = (text for (text,) in self.rows(query, self.quoted, trigger) if text)
        return next((msgspec.json.decode(text, type=TriggerNote) for text in notes), None)

    def counts(self, states: list[str] | None = None) -> dict[str, int]:
        if not self._exists(self.quoted):
            return {}
        query = f"""select {self.status}, count(*) from {self.quoted}
                    where %s::text[] is null or {self.status} = any(%s) group by 1"""
        return dict(self.rows(query, states, states))

    def disabled(self) -> dict[str, bool]:
        """Each disabled state, and whether it is retiring."""
        query = "select state, retiring from actors_disabledstate where actor_table = %s"
        return dict(self.rows(query, self.table)) if self._exists("actors_disabledstate") else {}

    def processes(self, but: object) -> list[Process]:
        """The live ones that host the table, except the one with this id."""
        query = f"""select name, array(select jsonb_array_elements_text(machines -> %s -> 'states')),
                           array(select jsonb_array_elements_text(machines -> %s -> 'columns'))
                    from actors_processreport where machines ? %s and id <> %s and {LIVE} order by name"""
        rows = self.rows(query, *[self.table] * 3, but) if self._exists("actors_processreport") else []
        return [Process(*row) for row in rows]

    def deciding(self) -> dict[str, int]:
        """The open transactions that have read which states are disabled, each with its server process."""
        query = """select virtualtransaction, pid from pg_locks
                   where relation = 'actors_disabledstate'::regclass and pid <> pg_backend_pid()
                     and database = (select oid from pg_database where datname = current_database())"""
        return dict(self.rows(query))

    def _exists(self, table: str) -> bool:
        return self.rows("select to_regclass(%s) is not null", table) == [(True,)]

    def rows(self, query: str, *parameters: Any) -> list[Any]:
        with self.db.cursor() as cursor:
            cursor.execute(query, parameters)
            return list(cursor.fetchall())
