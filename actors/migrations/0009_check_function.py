from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("actors", "0008_vacuum_queues")]

    operations = [
        # Holds a version that is stored only in the history to its table's CHECK constraints.
        migrations.RunSQL(
            [
                """create function actors_violate(name text) returns boolean language plpgsql as $$
                   begin
                     raise check_violation using constraint = name,
                       message = 'a version violates check constraint ' || quote_ident(name);
                   end $$"""
            ],
            "drop function actors_violate",
        ),
    ]
