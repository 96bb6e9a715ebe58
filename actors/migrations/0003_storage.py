"""A queue's rows all die, and a claim has to step over the dead. By default, vacuum waits for a fifth of the table."""

from django.db import migrations

EAGER: dict[str, float] = {
    "autovacuum_vacuum_threshold": 1000,
    # Not zero: a table that holds a million future timers would have its indexes read for every thousand that fire.
    "autovacuum_vacuum_scale_factor": 0.01,
    "autovacuum_vacuum_cost_delay": 0,
}
TABLES: dict[str, dict[str, float]] = {
    "actors_letter": EAGER,
    "actors_timer": EAGER,
    "actors_pendingevent": EAGER,
    "actors_reply": EAGER,
    # These are updated in place. With room on its page, a new version of a row touches no index.
    "actors_outboxjob": EAGER | {"fillfactor": 50},
    "actors_feedcursor": {"fillfactor": 50},
    "actors_commandcount": {"fillfactor": 50},
    "actors_receipt": {"autovacuum_vacuum_scale_factor": 0.02},
}


class Migration(migrations.Migration):
    dependencies = [("actors", "0002_tables")]

    operations = [
        migrations.RunSQL(
            f"alter table {table} set ({', '.join(f'{name} = {value}' for name, value in options.items())})",
            f"alter table {table} reset ({', '.join(options)})",
        )
        for table, options in TABLES.items()
    ]
