from typing import Any

from django.db import migrations, models

from orders.text import loosely, tidy


def note_spellings(apps: Any, schema_editor: Any) -> None:
    """Of every SKU, and of each order whose reference is not tidy, with its tidy twin if it has one."""
    spelling, orders = apps.get_model("orders.Spelling"), apps.get_model("orders.Order").objects
    for actor, rows in ("orders.Stock", apps.get_model("orders.Stock").objects), ("orders.Order", orders):
        last = 0
        while batch := list(rows.filter(id__gt=last).order_by("id").values_list("id", "tenant", "key")[:2000]):
            last, keys = batch[-1][0], {(tenant, key) for _, tenant, key in batch}
            if rows is orders:
                keys = {(tenant, key) for tenant, key in keys if key != tidy(key)}
                twins = orders.filter(tenant__in={tenant for tenant, _ in keys}, key__in=[tidy(key) for _, key in keys])
                keys |= set(twins.values_list("tenant", "key"))
            noted = [
                spelling(tenant=tenant, actor=actor, loose=loosely(key), key=key, version=0) for tenant, key in keys
            ]
            spelling.objects.bulk_create(noted, ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0006_attempt_reference"),
    ]

    operations = [
        migrations.CreateModel(
            name="Spelling",
            fields=[
                ("version", models.BigIntegerField(editable=False)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant", "actor", "loose", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("tenant", models.TextField(db_collation="C")),
                ("actor", models.TextField(db_collation="C")),
                ("loose", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.RunPython(note_spellings, migrations.RunPython.noop),
    ]
