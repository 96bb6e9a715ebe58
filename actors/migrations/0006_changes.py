from django.db import migrations, models

# `actors.storage.column_sql` explains how these two keep a history equal to its row.
NOTE_OMITTED = """
    create function actors_note_omitted(history regclass, actors regclass, name text) returns boolean
    language sql volatile
    return set_config('actors.omitted', (
      coalesce(nullif(current_setting('actors.omitted', true), ''), '{}')::jsonb
      || jsonb_build_object(concat(history::oid, ' ', name), jsonb_build_array(history::oid, actors::oid, name))
    )::text, true) is not null"""
COPY_OMITTED = """
    create function actors_copy_omitted() returns trigger language plpgsql as $$
    declare
      actors regclass;
      assignments text;
    begin
      select (value ->> 1)::oid, string_agg(format('%1$I = a.%1$I', value ->> 2), ', ') into actors, assignments
      from jsonb_each(current_setting('actors.omitted')::jsonb) where (value ->> 0)::oid = tg_relid group by 1;
      if found then
        execute format(
          'update %s h set %s from %s a where h.history_id = ($1).history_id and a.%4$I = ($1).%4$I',
          tg_relid::regclass, assignments, actors, tg_argv[0]) using new;
      end if;
      return null;
    end $$"""


class Migration(migrations.Migration):
    dependencies = [("actors", "0005_lanes")]

    operations = [
        migrations.CreateModel(
            name="Subscription",
            fields=[
                ("projection", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("interest", models.JSONField()),
            ],
            options={"default_permissions": ()},
        ),
        migrations.RunSQL([NOTE_OMITTED], ["drop function actors_note_omitted cascade"]),
        migrations.RunSQL([COPY_OMITTED], ["drop function actors_copy_omitted cascade"]),
    ]
