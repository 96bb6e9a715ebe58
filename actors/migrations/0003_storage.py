from django.db import migrations

TABLES: dict[str, tuple[str, float]] = {
    # These are updated in place. With room on its page, a new version of a row touches no index.
    "actors_outboxjob": ("fillfactor", 50),
    "actors_feedcursor": ("fillfactor", 50),
    "actors_commandcount": ("fillfactor", 50),
    # It is large and loses rows all the time. By default, vacuum would wait for a fifth of them.
    "actors_receipt": ("autovacuum_vacuum_scale_factor", 0.02),
}


class Migration(migrations.Migration):
    dependencies = [("actors", "0002_tables")]

    operations = [
        migrations.RunSQL(f"alter table {table} set ({name} = {value})", f"alter table {table} reset ({name})")
        for table, (name, value) in TABLES.items()
    ]
