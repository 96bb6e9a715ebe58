"""Brings the test database back to what `migrate` left."""

from django.db import connection, transaction

#: For each table that `migrate` fills, its rows as JSON.
_first_rows = {}


def _filled(cursor):
    tables = connection.introspection.table_names(cursor)
    cursor.execute(" union all ".join(f"(select '{table}' from \"{table}\" limit 1)" for table in tables))
    return [table for (table,) in cursor.fetchall() if table != "django_migrations"]


def remember_first_rows():
    with connection.cursor() as cursor:
        for table in _filled(cursor):
            cursor.execute(f'select json_agg(t)::text from "{table}" t')
            (_first_rows[table],) = cursor.fetchone()


@transaction.atomic
def empty_tables(*, keep=()):
    with connection.cursor() as cursor:
        # Deleting is quicker than truncating, but the journal refuses it.
        verbs = {table: "truncate" if table == "orders_entry" else "delete from" for table in _filled(cursor)}
        cursor.execute(";".join(f'{verb} "{table}"' for table, verb in verbs.items() if table not in keep))
        for table in _first_rows.keys() - keep:
            restoring = f'insert into "{table}" select * from json_populate_recordset(null::"{table}", %s)'
            cursor.execute(restoring, [_first_rows[table]])
