"""The statements on one actor type's own tables, built once from its model."""

from functools import cache
from typing import Any, NamedTuple

import msgspec
from django.db import connection, models

from actors.messages import Address
from actors.storage import records
from actors.storage.constraints import Rules
from actors.storage.pipeline import Call, Statement
from actors.storage.rows import Table

#: A child's id is its actor's times this, plus its own number. So a handler can number a new child
#: without the database, and an actor's children lie side by side in the primary key.
CHILD_IDS = 1_000_000

_HISTORY = {
    "history_type": "text",
    "history_command": "text",
    "history_from": "text",
    "history_by": "text",
    "history_user_id": "text",
    "history_change_reason": "text",
    "history_changes": "jsonb",
}


class Reference(NamedTuple):
    """A text field of one kind of child, which holds keys of another actor type."""

    child: str
    field: str
    actor: str
    table: Table


def _array(values: list[str]) -> str:
    """Without names, a row is written and read in two thirds of the time. A function takes at most 100 arguments."""
    if len(values) > 100:
        return f"({_array(values[:100])}::jsonb || {_array(values[100:])}::jsonb)::json"
    return f"json_build_array({', '.join(values)})"


def row_json(table: Table, alias: str) -> str:
    return _array([f"{alias}.{column.quoted}{column.cast}" for column in table.columns])


def _with_key(tenant: str, key: str) -> str:
    """Only the key's index gives this order. For an empty table, any index that starts with the tenant would do."""
    return f"a.tenant = {tenant} and a.key between {key} and {key} order by a.key limit 1"


def _with_id(tenant: str, id: str) -> str:
    """Likewise for the primary key."""
    return f"a.tenant || '' = {tenant} and a.id between {id} and {id} order by a.id limit 1"


def _own(child: Table) -> str:
    return f"{child.quoted} c where c.id between a.id * {CHILD_IDS} and a.id * {CHILD_IDS} + {CHILD_IDS - 1}"


def _records(table: Table, **extra: str) -> str:
    columns = [f'"{c.name}" {c.db_type}' for c in table.columns] + [f"{name} {kind}" for name, kind in extra.items()]
    return f"json_to_recordset($1) as s({', '.join(columns)})"


def _insert(table: Table, into: str, source: str, **extra: str) -> str:
    columns = ", ".join([*(column.quoted for column in table.columns), *extra])
    values = ", ".join([*(f'"{name}"' for name in table.names), *extra.values()])
    return f"insert into {into} ({columns}) select {values} from {source}"


def _update(table: Table, source: str) -> str:
    changes = ", ".join(f'{c.quoted} = s."{c.name}"' for c in table.columns if c.name not in ("id", "tenant", "key"))
    # The last condition keeps this on the primary key even if the table was empty when it was planned.
    return (
        f"update {table.quoted} t set {changes} from (select * from {source}) s "
        f"where t.id = s.id and t.id = any(array(select id from {source}))"
    )


def _checked(table: Table) -> str:
    """The versions, holding those that the row skips to its CHECKs too, or a later message could hide a breach."""
    constraints: Any = table.model._meta.constraints
    editor, derived = connection.schema_editor(), Rules.among(constraints) or ()
    cases = [
        f"when not ({check._get_check_sql(table.model, editor)}) then actors_violate({editor.quote_value(check.name)})"
        for check in constraints
        if issubclass(type(check), models.CheckConstraint) and check not in derived
    ]
    if not cases:
        return "versions"
    row = ", ".join(f'versions."{column.name}" as {column.quoted}' for column in table.columns)
    # An actor's defaults need not pass by themselves, before its first message has filled it in.
    return f"""versions where history_stored or history_command = 'start'
               or (select case {" ".join(cases)} else true end from (select {row}) _row)"""


@cache
def insert_into(table: Table) -> Statement:
    return Statement(f"insert {table.model._meta.label_lower}", _insert(table, table.quoted, _records(table)))


class ChildStatements:
    def __init__(self, table: Table) -> None:
        name = table.model._meta.label_lower
        self.insert = insert_into(table)
        self.update = Statement(
            f"update {name}", f"with new as (select * from {_records(table)}) {_update(table, 'new')}"
        )
        self.delete = Statement(
            f"delete {name}",
            f"delete from {table.quoted} where id = any(array(select json_array_elements_text($1)::bigint))",
        )


class ActorStatements:
    """Loads give `Loaded` structs: a row, a list for each kind of child, and the queues. A missing actor is None."""

    def __init__(
        self, name: str, table: Table, children: dict[str, Table], references: list[Reference], history_table: str
    ) -> None:
        self.name, self.table, self.children, self.references = name, table, children, references
        lists: Any = [(kind, list[child.Row]) for kind, child in children.items()]  # type: ignore[name-defined]
        self.Loaded: Any = msgspec.defstruct(
            "Loaded",
            [
                ("row", table.Row | None),
                ("children", msgspec.defstruct("Children", lists, array_like=True)),
                ("tenant", str, ""),
                ("key", str, ""),
                ("id", int, 0),
                ("letters", list[records.Letter], []),
                ("timers", list[records.Timer], []),
                ("refers", bool, True),
            ],
            array_like=True,
        )
        self.Version: Any = msgspec.defstruct(
            "Version",
            [*((column, Any, None) for column in _HISTORY), ("history_stored", bool, False)],
            bases=(table.Row,),
            array_like=False,
            omit_defaults=True,
        )
        by_key = f"{table.quoted} a where {_with_key('k.tenant', 'k.key')}"
        by_id = f"{table.quoted} a where {_with_id('k.tenant', 'k.id')}"
        keys = "(select k->>0 as tenant, k->>1 as key from json_array_elements($1) k) k"
        ids = "(select k->>0 as tenant, (k->>1)::bigint as id from json_array_elements($1) k) k"
        new_id = f"nextval((select pg_get_serial_sequence('{table.quoted}', 'id')::regclass))"

        # A key with no row has nothing to lock, so an advisory lock keeps others from creating it.
        self.lock_missing = self._statement(
            "lock_missing",
            f"""select count(pg_advisory_xact_lock(hash)) from (
                  select hashtextextended(concat_ws(' ', '{name}', tenant, key), 0) as hash from {keys}
                  where (select id from {by_key}) is null order by 1) missing""",
        )
        self.lock_keys = self._statement("lock_keys", f"select count(*) from ({self._lock(keys, by_key)}) locked", int)
        self.lock_ids = self._statement("lock_ids", f"select count(*) from ({self._lock(ids, by_id)}) locked", int)
        # A lone actor has no lock order to keep, and without one its lock takes half the time.
        lone = f"select 1 from {table.quoted} a where {{}} for no key update"
        self.lock_key = self._statement("lock_key", lone.format(_with_key("$1", "$2")), int)
        self.lock_id = self._statement("lock_id", lone.format(_with_id("$1", "$2")), int)
        # Gives each actor that nobody else holds, with its id if it exists.
        self.find_free = self._statement(
            "find_free",
            f"""with found as materialized (select tenant, key, (select id from {by_key}) as id from {keys}),
                  mine as (select id from {table.quoted} where id = any(array(select id from found))
                           order by id for no key update skip locked)
                select json_agg(json_build_array(json_build_array('{name}', tenant, key), id)) from found
                where id is null or id = any(array(select id from mine))""",
            list[tuple[Address, int | None]],
        )
        # A load is a statement of its own after the lock, since one that waited would see stale children and queues.
        found = f"{keys} left join lateral (select * from {by_key}) a on true"
        self.load_or_number = self._load("load_or_number", self._with_queues("k", f"coalesce(a.id, {new_id})"), found)
        self.load_keys = self._load("load_keys", f"(select {self._with_queues('a', 'a.id')} from {by_key})", keys)
        self.load_ids = self._load("load_ids", f"(select {self._with_queues('a', 'a.id')} from {by_id})", ids)
        self.read_ids = self._load("read_ids", f"(select {_array(self._whole())} from {by_id})", ids)
        self.read_key = self.reader("read_key", f"select * from {table.quoted} a where {_with_key('$1', '$2')}")

        versions = f"with versions as (select * from {_records(table, **_HISTORY, history_stored='bool')})"
        columns = {column: column for column in _HISTORY}
        history = _insert(table, history_table, _checked(table), **columns, history_date="$2::timestamptz")
        last = "versions where history_stored"
        self.insert = self._statement(
            "insert", f"{versions}, stored as ({_insert(table, table.quoted, last)}) {history}"
        )
        # The history's unique (id, version) is the fence: two writers from one version cannot both commit.
        self.update = self._statement("update", f"{versions}, stored as ({_update(table, last)}) {history}")

    def lock_and_load(self, wanted: list[tuple[str, Any]], start: bool, letters: int | None) -> list[Call]:
        """For tenants with keys, or tenants with ids. The last call gives the actors, with `start` the missing too.

        The one before it gives how many were locked, or None.
        """
        data, by_key = msgspec.Raw(msgspec.json.encode(wanted)), isinstance(wanted[0][1], str)
        if len(wanted) == 1:
            lock = (self.lock_key if by_key else self.lock_id)(*wanted[0])
        else:
            lock = (self.lock_keys if by_key else self.lock_ids)(data)
        if by_key and start:
            return [self.lock_missing(data), lock, self.load_or_number(data, letters)]
        return [lock, (self.load_keys if by_key else self.load_ids)(data, letters)]

    def reader(self, name: str, rows: str) -> Statement:
        """Loads the actors that a query selects, with their children and without any lock."""
        return self._load(name, _array(self._whole()), f"({rows}) a")

    def _statement(self, name: str, sql: str, result: Any = None) -> Statement:
        return Statement(f"{name} {self.name}", sql, result)

    def _lock(self, wanted: str, row: str) -> str:
        # NO KEY, or it would also block other sessions' inserts of rows that refer to the actor.
        return f"""select id from {self.table.quoted} where id = any(array(select (select id from {row}) from {wanted}))
                   order by id for no key update"""

    def _load(self, name: str, loaded: str, source: str) -> Statement:
        return self._statement(name, f"select json_agg({loaded}) from {source}", list[self.Loaded | None])  # type: ignore[name-defined]

    def _whole(self) -> list[str]:
        children = [
            f"array(select {row_json(child, 'c')} from {_own(child)} order by c.id)" for child in self.children.values()
        ]
        return [f"case when a.id is not null then {row_json(self.table, 'a')} end", _array(children)]

    def _with_queues(self, address: str, id: str) -> str:
        here = f"actor = '{self.name}' and tenant = {address}.tenant and key = {address}.key"
        letters = f"""array(select _row from (
            select actor, tenant, key, name, body, id, sender, initial, idempotency_key, fingerprint, attempts,
                   retry_at, request_id, date_part('epoch', expires_at - actors_now()) as expires_in,
                   date_part('epoch', actors_now() - sent_at) as age
            from actors_letter where {here} order by id limit $2::int) _row)"""
        timers = f"""array(select _row from actors_timer _row
                           where {here} and (due_at <= actors_now() or states is not null))"""
        refers = " or ".join(["false", *map(self._refers, self.references)])
        return _array([*self._whole(), f"{address}.tenant", f"{address}.key", id, letters, timers, refers])

    def _refers(self, reference: Reference) -> str:
        """Whether any of the actors that it names exists. If none does, no round trip is spent on locking them."""
        child = self.children[reference.child]
        key = child.columns[child.names.index(reference.field)].quoted
        other = f"select id from {reference.table.quoted} o where o.tenant = a.tenant and o.key = c.{key}"
        return f"exists(select from {_own(child)} and ({other}) is not null)"
