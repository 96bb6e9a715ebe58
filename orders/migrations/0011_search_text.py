"""Writes each customer's `search` anew. Every batch commits, and a second run skips the rows that are right."""

import json
from typing import Any

from django.db import migrations, transaction

from orders.details import Address
from orders.search_text import of_customer

_BATCH = """
    select c.id, c.search, o.key, email, name, customer_id, vat_id,
           json_build_array(shipping_address, billing_address)::text
    from orders_customer c join orders_order o on o.id = c.order_id
    where c.id > %s order by c.id limit 1000 for no key update of c"""
_WRITE = """
    update orders_customer c set search = new.search from unnest(%s::bigint[], %s::text[]) new(id, search)
    where c.id = new.id"""


def rewrite(apps: Any, schema_editor: Any) -> None:
    connection, last = schema_editor.connection, 0
    while True:
        with transaction.atomic(connection.alias), connection.cursor() as cursor:
            if not (rows := cursor.execute(_BATCH, [last]).fetchall()):
                return
            changed = {}
            for id, stored, key, email, name, customer_id, vat_id, addresses in rows:
                both = [one and Address(**one) for one in json.loads(addresses)]
                if (text := of_customer(key, email, name, customer_id, vat_id, both)) != stored:
                    changed[id] = text
            cursor.execute(_WRITE, [list(changed), list(changed.values())])
            last = rows[-1][0]


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("orders", "0010_search_indexes")]
    operations = [migrations.RunPython(rewrite, migrations.RunPython.noop)]
