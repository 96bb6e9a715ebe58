"""The statements on one actor type's own tables, built once from its model."""

from functools import cache
from typing import Any, NamedTuple

import msgspec
from django.db import connection, models

from actors.messages import Address
from actors.storage import records
from actors.storage.constraints import Rules
from actors.storage.pipeline import Call, Statement
from actors.storage.rows import ActorId, Table

#: A child's id is its actor's times this, plus its own number. So a handler can number a new child
#: without the database, and an actor's children lie side by side in the primary key.
CHILD_IDS = 1_000_000

#: These two take a table's quoted name and the name of its primary key's column.
NEXT_ID = Statement("next_id", "select nextval(pg_get_serial_sequence($1, $2))", int)
LAST_ID = Statement("last_id", "select pg_sequence_last_value(pg_get_serial_sequence($1, $2)::regclass)", int)
SKIP_LETTER_IDS = "select setval('actors_letter_ids', greatest(last_value, %s)) from actors_letter_ids"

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
    """Rows travel as JSON arrays, which are written and read in two thirds of the time that objects take."""
    if len(values) > 100:  # PostgreSQL passes a function no more arguments than this.
        return f"({_array(values[:100])}::jsonb || {_array(values[100:])}::jsonb)::json"
    return f"json_build_array({', '.join(values)})"


def row_json(table: Table, alias: str) -> str:
    return _array([f"{alias}.{column.quoted}{column.cast}" for column in table.columns])


def _address_columns(table: Table, alias: str) -> tuple[str, str, str]:
    """The id, tenant and key. An adopted table may have other names for their columns."""
    id, tenant, key = (f"{alias}.{table.column(name).quoted}" for name in ("id", "tenant", "key"))
    return id, tenant, key


def _records(table: Table, **extra: str) -> str:
    columns = [f'"{c.name}" {c.db_type}' for c in table.columns] + [f"{name} {kind}" for name, kind in extra.items()]
    return f"json_to_recordset($1) as s({', '.join(columns)})"


def _insert(table: Table, into: str, source: str, **extra: str) -> str:
    columns = ", ".join([*(column.quoted for column in table.columns), *extra])
    values = ", ".join([*(f'"{name}"' for name in table.names), *extra.values()])
    return f"insert into {into} ({columns}) select {values} from {source}"


def _update(table: Table, source: str) -> str:
    changes = ", ".join(f'{c.quoted} = s."{c.name}"' for c in table.columns if c.name not in ("id", "tenant", "key"))
    id = f"t.{table.column('id').quoted}"
    # A plan that was made while the table was empty would join by reading all of it, and go on doing so as it grows.
    # The last condition repeats the join as a list of ids, which only the primary key's index can serve.
    return (
        f"update {table.quoted} t set {changes} from (select * from {source}) s "
        f"where {id} = s.id and {id} = any(array(select id from {source}))"
    )


def _checked(table: Table) -> str:
    """The versions to record, each held to the table's CHECK constraints.

    A batch stores only an actor's last version in its row, so PostgreSQL would check only that one. A message that
    broke a constraint would then pass if a later one mended it, though it would have failed by itself.
    """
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


@cache
def insert_if_new(table: Table) -> Statement:
    """Gives the row's primary key, which the database draws if it is a serial number."""
    pk: Any = table.model._meta.pk
    given = [column for column in table.columns if column.field is not table.model._meta.auto_field]
    columns, values = ", ".join(c.quoted for c in given), ", ".join(f'"{c.name}"' for c in given)
    sql = f"""insert into {table.quoted} ({columns}) select {values} from {_records(table)}
              on conflict do nothing returning to_json({table.column(pk.attname).quoted})"""
    return Statement(f"insert_if_new {table.model._meta.label_lower}", sql, table.column(pk.attname).type)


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
        self,
        name: str,
        table: Table,
        children: dict[str, Table],
        references: list[Reference],
        history_table: str,
        *,
        draws_ids: bool,
    ) -> None:
        self.name, self.table, self.children, self.references = name, table, children, references
        self._id, self._tenant, self._key = _address_columns(table, "a")
        pk = table.column("id")
        lists: Any = [(kind, list[child.Row]) for kind, child in children.items()]  # type: ignore[name-defined]
        self.Loaded: Any = msgspec.defstruct(
            "Loaded",
            [
                ("row", table.Row | None),
                ("children", msgspec.defstruct("Children", lists, array_like=True)),
                ("tenant", str, ""),
                ("key", str, ""),
                ("id", pk.type | None, None),
                ("letters", list[records.Letter], []),
                ("timers", list[records.Timer], []),
                ("refers", bool, True),
                ("last_numbers", dict[str, int] | None, None),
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
        by_key, by_id = self._with_key("k.tenant", "k.key"), self._with_id("k.tenant", "k.id")
        keys = "(select k->>0 as tenant, k->>1 as key from json_array_elements($1) k) k"
        # A number is read as bigint, so that one beyond a 32-bit column finds nothing and is no error.
        id_type = "bigint" if pk.type is int else pk.db_type
        ids = f"(select k->>0 as tenant, (k->>1)::{id_type} as id from json_array_elements($1) k) k"
        sequence = f"(select pg_get_serial_sequence('{table.quoted}', '{pk.field.column}')::regclass)"
        old_or_new_id = f"coalesce({self._id}, nextval({sequence}))" if draws_ids else self._id

        # A key with no row has nothing to lock, so an advisory lock keeps others from creating it.
        self.lock_missing = self._statement(
            "lock_missing",
            f"""select count(pg_advisory_xact_lock(hash)) from (
                  select hashtextextended(concat_ws(' ', '{name}', tenant, key), 0) as hash from {keys}
                  where (select {self._id} from {by_key}) is null order by 1) missing""",
        )
        self.lock_keys = self._statement("lock_keys", f"select count(*) from ({self._lock(keys, by_key)}) locked", int)
        self.lock_ids = self._statement("lock_ids", f"select count(*) from ({self._lock(ids, by_id)}) locked", int)
        # A lone actor has no lock order to keep, and without one its lock takes half the time.
        lone = "select 1 from {} for no key update"
        self.lock_key = self._statement("lock_key", lone.format(self._with_key("$1", "$2")), int)
        self.lock_id = self._statement("lock_id", lone.format(self._with_id("$1", f"$2::{id_type}")), int)
        # Gives each actor that nobody else holds, with its id if it exists.
        self.find_free = self._statement(
            "find_free",
            f"""with found as materialized (select tenant, key, (select {self._id} from {by_key}) as id from {keys}),
                  mine as (select {self._id} as id from {table.quoted} a
                           where {self._id} = any(array(select id from found))
                           order by {self._id} for no key update skip locked)
                select json_agg(json_build_array(json_build_array('{name}', tenant, key), id)) from found
                where id is null or id = any(array(select id from mine))""",
            list[tuple[Address, pk.type | None]],  # type: ignore[name-defined]
        )
        # A load is a statement of its own after the lock, since one that waited would see stale children and queues.
        found = f"{keys} left join lateral (select * from {by_key}) a on true"
        self.load_or_number = self._load("load_or_number", self._with_queues("k.tenant", "k.key", old_or_new_id), found)
        existing = self._with_queues(self._tenant, self._key, self._id)
        self.load_keys = self._load("load_keys", f"(select {existing} from {by_key})", keys)
        self.load_ids = self._load("load_ids", f"(select {existing} from {by_id})", ids)
        self.read_ids = self._load("read_ids", f"(select {_array(self._row_and_children())} from {by_id})", ids)
        self.ids_of = self._statement(
            "ids_of",
            f"select json_agg((select {self._id} from {by_key})) from {keys}",
            list[pk.type | None],  # type: ignore[name-defined]
        )
        self.read_key = self.reader("read_key", f"select * from {self._with_key('$1', '$2')}")

        # For each id and version in $1: the row as it was then, and how each later version changed its children.
        version = table.column("version").quoted
        of_actor = f"{history_table} a where {self._id} = (k->>0)::{id_type} and {version}"
        self.read_past = self._statement(
            "read_past",
            f"""select json_agg(json_build_array(
                  (select {row_json(table, "a")} from {of_actor} = (k->>1)::bigint),
                  array(select json_build_array({version}, history_changes) from {of_actor} > (k->>1)::bigint
                        and history_changes is not null order by {version} desc)))
                from json_array_elements($1) k""",
            list[tuple[table.Row | None, list[tuple[int, list[records.Change]]]]],  # type: ignore[name-defined]
        )

        versions = f"with versions as (select * from {_records(table, **_HISTORY, history_stored='bool')})"
        columns = {column: column for column in _HISTORY}
        history = _insert(table, history_table, _checked(table), **columns, history_date="$2::timestamptz")
        last = "versions where history_stored"
        self.insert = self._statement(
            "insert", f"{versions}, stored as ({_insert(table, table.quoted, last)}) {history}"
        )
        # The history's unique (id, version) is the fence: two writers from one version cannot both commit.
        self.update = self._statement("update", f"{versions}, stored as ({_update(table, last)}) {history}")

    def lock_and_load(self, wanted: list[tuple[str, ActorId]], start: bool, letters: int | None) -> list[Call]:
        """The calls for these pairs of a tenant and a key, or of a tenant and an id, with up to `letters` letters each.

        The last call gives the actors, and with `start` also a place for each missing one. The call before it gives
        how many were locked, or None.
        """
        data, by_key = msgspec.Raw(msgspec.json.encode(wanted)), isinstance(wanted[0][1], str)
        if len(wanted) == 1:
            lock = (self.lock_key if by_key else self.lock_id)(wanted[0][0], str(wanted[0][1]))
        else:
            lock = (self.lock_keys if by_key else self.lock_ids)(data)
        if by_key and start:
            return [self.lock_missing(data), lock, self.load_or_number(data, letters)]
        return [lock, (self.load_keys if by_key else self.load_ids)(data, letters)]

    def reader(self, name: str, rows: str) -> Statement:
        """Loads the actors that a query selects, with their children and without any lock."""
        return self._load(name, _array(self._row_and_children()), f"({rows}) a")

    def _statement(self, name: str, sql: str, result: Any = None) -> Statement:
        return Statement(f"{name} {self.name}", sql, result)

    def _with_key(self, tenant: str, key: str) -> str:
        """The table, narrowed to one key.

        In a plan that was made while the table was empty, any index that starts with the tenant looks as good as the
        key's, and that plan stays as the table grows. Only the key's index gives rows in the order of their keys, so we
        ask for that order. It takes `between`, since with `=` the planner would see that there is nothing to sort.
        """
        condition = f"{self._tenant} = {tenant} and {self._key} between {key} and {key}"
        return f"{self.table.quoted} a where {condition} order by {self._key} limit 1"

    def _with_id(self, tenant: str, id: str) -> str:
        """As `_with_key`, on the primary key. Adding '' to the tenant keeps every index on that column out of it."""
        condition = f"{self._tenant} || '' = {tenant} and {self._id} between {id} and {id}"
        return f"{self.table.quoted} a where {condition} order by {self._id} limit 1"

    def _children_in(self, child: Table) -> str:
        first = f"{self._id}::bigint * {CHILD_IDS}"
        return f"{child.quoted} c where c.id between {first} and {first} + {CHILD_IDS - 1}"

    def _lock(self, wanted: str, row: str) -> str:
        # NO KEY, or it would also block other sessions' inserts of rows that refer to the actor.
        return f"""select {self._id} from {self.table.quoted} a
                   where {self._id} = any(array(select (select {self._id} from {row}) from {wanted}))
                   order by {self._id} for no key update"""

    def _load(self, name: str, loaded: str, source: str) -> Statement:
        return self._statement(name, f"select json_agg({loaded}) from {source}", list[self.Loaded | None])  # type: ignore[name-defined]

    def _row_and_children(self) -> list[str]:
        children = [
            f"array(select {row_json(child, 'c')} from {self._children_in(child)} order by c.id)"
            for child in self.children.values()
        ]
        return [f"case when {self._id} is not null then {row_json(self.table, 'a')} end", _array(children)]

    def _with_queues(self, tenant: str, key: str, id: str) -> str:
        here = f"actor = '{self.name}' and tenant = {tenant} and key = {key}"
        letters = f"""array(select _row from (
            select actor, tenant, key, name, body, id, sender, initial, idempotency_key, fingerprint, attempts,
                   retry_at, request_id, origin, date_part('epoch', expires_at - actors_now()) as expires_in,
                   date_part('epoch', actors_now() - sent_at) as age
            from actors_letter where {here} order by id limit $2::int) _row)"""
        timers = f"""array(select _row from actors_timer _row
                           where {here} and (due_at <= actors_now() or states is not null))"""
        refers = " or ".join(["false", *map(self._refers, self.references)])
        numbers = f"(select last from actors_childnumbers where {here})" if self.children else "null"
        return _array([*self._row_and_children(), tenant, key, id, letters, timers, refers, numbers])

    def _refers(self, reference: Reference) -> str:
        """Whether any of the actors that it names exists. If none does, no round trip is spent on locking them."""
        child = self.children[reference.child]
        id, tenant, key = _address_columns(reference.table, "o")
        named = f"{tenant} = {self._tenant} and {key} = c.{child.column(reference.field).quoted}"
        other = f"select {id} from {reference.table.quoted} o where {named}"
        return f"exists(select from {self._children_in(child)} and ({other}) is not null)"
