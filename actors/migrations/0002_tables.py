import django.db.models.expressions
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("actors", "0001_functions"),
    ]

    operations = [
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("actor", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "actor", "tenant", "key", "name", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.TextField(db_collation="C")),
                ("position", models.BigIntegerField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="CommandCount",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "actor", "name", "outcome", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("actor", models.TextField(db_collation="C")),
                ("name", models.TextField(db_collation="C")),
                ("outcome", models.TextField(db_collation="C")),
                ("total", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="DisabledState",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "actor_table", "state", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("actor_table", models.TextField(db_collation="C")),
                ("state", models.TextField(db_collation="C")),
                ("retiring", models.BooleanField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="FeedCursor",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "projection", "tenant", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("projection", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("position", models.BigIntegerField()),
                ("error", models.TextField(null=True)),
                ("attempts", models.IntegerField(db_default=0)),
                ("retry_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="HostedType",
            fields=[
                ("name", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("info", models.JSONField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Letter",
            fields=[
                ("actor", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
                ("name", models.TextField()),
                ("body", models.JSONField()),
                ("request_id", models.TextField(null=True)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "actor", "tenant", "key", "id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "id",
                    models.BigIntegerField(
                        db_default=django.db.models.expressions.RawSQL("nextval('actors_letter_ids')", ())
                    ),
                ),
                ("sender", models.TextField()),
                ("initial", models.JSONField(null=True)),
                ("idempotency_key", models.TextField(null=True)),
                ("fingerprint", models.TextField(null=True)),
                ("attempts", models.IntegerField(db_default=0)),
                ("unfinished", models.IntegerField(db_default=0)),
                ("sent_at", models.DateTimeField()),
                ("retry_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PendingEvent",
            fields=[
                ("actor", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
                ("name", models.TextField()),
                ("body", models.JSONField()),
                ("request_id", models.TextField(null=True)),
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("actor_id", models.BigIntegerField()),
                ("version", models.BigIntegerField()),
                ("at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ProcessReport",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("machines", models.JSONField()),
                ("seen_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Reply",
            fields=[
                ("request", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("result", models.TextField()),
                ("created_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="DeadLetter",
            fields=[
                ("actor", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
                ("name", models.TextField()),
                ("body", models.JSONField()),
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("error", models.TextField()),
                ("attempts", models.IntegerField()),
                ("resend", models.JSONField()),
                ("created_at", models.DateTimeField()),
            ],
            options={
                "permissions": [("replay_deadletter", "Can replay dead letter")],
                "default_permissions": ("view",),
                "indexes": [models.Index(fields=["tenant", "key", "actor"], name="actors_dead_actor")],
            },
        ),
        migrations.CreateModel(
            name="FeedEvent",
            fields=[
                ("actor", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
                ("name", models.TextField()),
                ("body", models.JSONField()),
                ("request_id", models.TextField(null=True)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant", "position", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("position", models.BigIntegerField()),
                ("event_id", models.BigIntegerField()),
                ("actor_id", models.BigIntegerField()),
                ("version", models.BigIntegerField()),
                ("at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "indexes": [models.Index(fields=["actor_id", "actor"], name="actors_feed_actor")],
            },
        ),
        migrations.CreateModel(
            name="Ignored",
            fields=[
                ("actor", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
                ("name", models.TextField()),
                ("body", models.JSONField()),
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("code", models.TextField()),
                ("reason", models.TextField()),
                ("created_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "indexes": [models.Index(fields=["tenant", "key", "actor"], name="actors_ignored_actor")],
            },
        ),
        migrations.CreateModel(
            name="OutboxJob",
            fields=[
                ("actor", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
                ("name", models.TextField()),
                ("body", models.JSONField()),
                ("request_id", models.TextField(null=True)),
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("version", models.BigIntegerField()),
                ("destination", models.TextField(db_collation="C")),
                ("stream", models.BigIntegerField()),
                ("idempotency_key", models.UUIDField()),
                ("reply_to", models.JSONField(null=True)),
                ("run_at", models.DateTimeField()),
                ("lease", models.FloatField()),
                ("leased_until", models.DateTimeField(null=True)),
                ("attempts", models.IntegerField(db_default=0)),
                ("error", models.TextField(null=True)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["destination", "run_at"], name="actors_job_due"),
                    models.Index(fields=["stream", "id"], name="actors_job_stream"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("actor", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant", "idempotency_key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("idempotency_key", models.TextField(db_collation="C")),
                ("fingerprint", models.TextField()),
                ("outcome", models.TextField()),
                ("created_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["key", "actor"], name="actors_receipt_actor"),
                    models.Index(fields=["created_at"], name="actors_receipt_age"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Timer",
            fields=[
                ("actor", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
                ("name", models.TextField()),
                ("body", models.JSONField()),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "actor", "tenant", "key", "timer", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("timer", models.TextField(db_collation="C")),
                ("due_at", models.DateTimeField()),
                ("every", models.FloatField(null=True)),
                ("states", models.JSONField(null=True)),
                ("attempts", models.IntegerField()),
                ("unfinished", models.IntegerField(db_default=0)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "indexes": [models.Index(fields=["due_at"], name="actors_timer_due")],
            },
        ),
    ]
