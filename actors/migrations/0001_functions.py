from django.db import migrations


class Migration(migrations.Migration):
    operations = [
        migrations.RunSQL("create sequence actors_letter_ids", "drop sequence actors_letter_ids"),
        # The one clock for deadlines and leases. PostgreSQL inlines it, and tests replace it.
        migrations.RunSQL(
            "create function actors_now() returns timestamptz language sql stable return statement_timestamp()",
            "drop function actors_now",
        ),
        # Fails a transaction from inside a pipeline, whose COMMIT is already on its way.
        migrations.RunSQL(
            [
                """create function actors_expect(holds boolean) returns void language plpgsql as $$
                   begin
                     if not holds then
                       raise serialization_failure using message = 'a queued message was taken by someone else';
                     end if;
                   end $$"""
            ],
            "drop function actors_expect",
        ),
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
