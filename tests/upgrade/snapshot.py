"""A release's database as one JSON document, which any PostgreSQL can load and which never grows old."""

import json
import lzma
import re
import time
from datetime import datetime, timedelta
from pathlib import Path

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

FOLDER = Path(__file__).parent / "releases"
#: Encrypts the shops' secrets, and signs the links that were mailed.
SECRET_KEY = "only-for-the-upgrade-test-and-known-to-everyone"

#: The first is filled by migrating, and the second describes the process that is running.
_NOT_DATA = {"django_migrations", "actors_processreport"}
_ISO_TIME = re.compile(r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d")
_UNIX_TIME = re.compile(r'(?<="created": )\d{10}\b|(?<="expires_at": )\d{10}\b')


def releases():
    return sorted(path.name.removesuffix(".json.xz") for path in FOLDER.glob("*.json.xz"))


def write(release, **observed):
    """`observed` is what the release said and did, for later ones to be compared with."""
    with connection.cursor() as cursor:
        tables = {
            table: json.loads(cursor.execute(f"select coalesce(json_agg(t), '[]')::text from {table} t").fetchone()[0])
            for table in connection.introspection.table_names()
            if table not in _NOT_DATA
        }
        sequences = dict(
            cursor.execute(
                "select sequencename, last_value from pg_sequences where schemaname = 'public' and last_value > 0"
                " and sequencename not like 'django_migrations%'"
            )
        )
    migrations = MigrationExecutor(connection).loader.graph.leaf_nodes()
    document = {"migrations": migrations, "tables": tables, "sequences": sequences, **observed}
    text = f"{int(time.time())}\n{json.dumps(document)}"
    (FOLDER / f"{release}.json.xz").write_bytes(lzma.compress(text.encode(), preset=9))


def read(release):
    """Every time in it is moved on, as if it had just been written. So its deadlines and checkouts are still open."""
    written_at, text = lzma.decompress((FOLDER / f"{release}.json.xz").read_bytes()).decode().split("\n")
    age = int(time.time()) - int(written_at)
    text = _ISO_TIME.sub(lambda at: (datetime.fromisoformat(at[0]) + timedelta(seconds=age)).isoformat(), text)
    return json.loads(_UNIX_TIME.sub(lambda at: str(int(at[0]) + age), text))


def load(document):
    """Into an empty database, which is left at the release's own migrations."""
    MigrationExecutor(connection).migrate([tuple(leaf) for leaf in document["migrations"]])
    with transaction.atomic(), connection.cursor() as cursor:
        # The trigger that guards an actor's moves would refuse a row that starts in a later state.
        for table in document["tables"]:
            cursor.execute(f"alter table {table} disable trigger user")
            cursor.execute(f"delete from {table}")
        for table, rows in document["tables"].items():
            insert = f"insert into {table} select * from json_populate_recordset(null::{table}, %s)"
            cursor.execute(insert, [json.dumps(rows)])
        cursor.execute("set constraints all immediate")
        for table in document["tables"]:
            cursor.execute(f"alter table {table} enable trigger user")
        for sequence, value in document["sequences"].items():
            cursor.execute("select setval(%s, %s)", [sequence, value])
