"""Gives each order of release 0.1.0 its journal. Every batch commits, so a run that was stopped goes on from there.

Meanwhile no release can change an order, since every change adds a row to the history: the earlier one leaves out
the new columns there, and this one leaves out `credited`, and none of them has a default.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from django.db import migrations, transaction

from orders.migrations._replay import CHILD_COLUMNS, ORDER_COLUMNS, Children, Row, replay

_CHILDREN = {kind: f"orders_{kind.removesuffix('s')}" for kind in ("customers", *CHILD_COLUMNS)}
#: A batch ends with the order that brings it to so many versions and lines, however large the orders are.
BATCH_ROWS = 2000

_WITHOUT_JOURNAL = """
    select id, version + 1 + (select count(*) from orders_line l where l.order_id = o.id)
    from orders_order o where id > %s and token = '' order by id limit 500"""


def fill_journals(apps: Any, schema_editor: Any) -> None:
    connection = schema_editor.connection
    with connection.cursor() as cursor:
        for ids in batches(cursor):
            with transaction.atomic(connection.alias):
                _fill(cursor, ids)


def batches(cursor: Any) -> Iterator[list[int]]:
    last = 0
    while pending := cursor.execute(_WITHOUT_JOURNAL, [last]).fetchall():
        ids, rows = [], 0
        for last, size in pending:
            ids.append(last)
            if (rows := rows + size) >= BATCH_ROWS:
                break
        yield ids


def _fill(cursor: Any, ids: list[int]) -> None:
    versions: dict[int, list[Row]] = {id: [] for id in ids}
    for version in _read(cursor, "orders_historicalorder", "id", ids, order_by="version"):
        versions[version["id"]].append(version)
    children: dict[int, Children] = {id: {kind: {} for kind in _CHILDREN} for id in ids}
    for kind, table in _CHILDREN.items():
        for child in _read(cursor, table, "order_id", ids, order_by="id"):
            children[child["order_id"]][kind][child["id"]] = child

    entries = [entry for id in ids for entry in replay(versions[id], children[id])]

    cursor.execute(
        "insert into orders_entry select * from json_populate_recordset(null::orders_entry, %s)", [_json(entries)]
    )
    _update(cursor, "orders_order", "id", ORDER_COLUMNS, (own[-1] for own in versions.values()))
    history = (version for own in versions.values() for version in own)
    _update(cursor, "orders_historicalorder", "history_id", (*ORDER_COLUMNS, "history_changes"), history)
    for kind, columns in (CHILD_COLUMNS | {"lines": (*CHILD_COLUMNS["lines"], "ordered")}).items():
        _update(
            cursor, _CHILDREN[kind], "id", columns, (row for own in children.values() for row in own[kind].values())
        )


def _read(cursor: Any, table: str, column: str, ids: list[int], order_by: str) -> list[Row]:
    query = f"select to_json(t)::text from {table} t where {column} = any(%s::bigint[]) order by {order_by}"
    return [msgspec.json.decode(row) for (row,) in cursor.execute(query, [ids])]


def _update(cursor: Any, table: str, key: str, columns: tuple[str, ...], rows: Iterable[Row]) -> None:
    values = [{name: row[name] for name in (key, *columns)} for row in rows]
    # The list of keys keeps this on the index. PostgreSQL cannot tell how few rows the JSON has, and would scan.
    cursor.execute(
        f"""update {table} t set {", ".join(f"{name} = new.{name}" for name in columns)}
            from json_populate_recordset(null::{table}, %s) new
            where t.{key} = new.{key} and t.{key} = any(%s::bigint[])""",
        [_json(values), [row[key] for row in values]],
    )


def _json(rows: list[Row]) -> str:
    return msgspec.json.encode(rows).decode()


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("orders", "0003_journal")]
    operations = [migrations.RunPython(fill_journals)]
