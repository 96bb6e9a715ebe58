import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0007_files"),
    ]

    operations = [
        migrations.CreateModel(
            name="BulkRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("token", models.TextField(unique=True)),
                ("command", models.TextField()),
                ("values", models.JSONField(null=True)),
                ("tenants", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ("by", models.TextField()),
                ("user_id", models.TextField()),
                ("total", models.IntegerField(default=0)),
                ("succeeded", models.IntegerField(default=0)),
                ("refused", models.IntegerField(default=0)),
                ("started_at", models.DateTimeField(auto_now_add=True)),
                ("ended_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="OrdersPlaced",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant", "quarter", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("tenant", models.TextField(db_collation="C")),
                ("quarter", models.DateTimeField()),
                ("orders", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="TimeInState",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant", "day", "state", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("tenant", models.TextField(db_collation="C")),
                ("day", models.DateField()),
                ("state", models.TextField()),
                ("orders", models.BigIntegerField()),
                ("seconds", models.FloatField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="BulkChunk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tenant", models.TextField()),
                ("orders", django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="chunks", to="orders.bulkrun"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.TextField()),
                ("name", models.TextField()),
                ("content", models.BinaryField(null=True)),
                ("options", models.JSONField()),
                (
                    "stage",
                    models.TextField(
                        choices=[
                            ("checking", "Checking"),
                            ("checked", "Waiting for you"),
                            ("loading", "Loading"),
                            ("loaded", "Loaded"),
                            ("failed", "Failed"),
                        ],
                        default="checking",
                    ),
                ),
                ("by", models.TextField()),
                ("user_id", models.TextField()),
                ("turn", models.IntegerField(default=0)),
                ("attempts", models.IntegerField(default=0)),
                ("leased_until", models.DateTimeField(null=True)),
                ("rows_done", models.IntegerField(default=0)),
                ("rows_total", models.IntegerField(default=0)),
                ("summary", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "shop",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orders.shop"),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="BulkResult",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("refused", models.BooleanField()),
                ("reason", models.TextField(blank=True)),
                (
                    "order",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orders.order",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="orders.bulkrun",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [models.Index(fields=["run", "-refused", "id"], name="orders_bulk_refused_first")],
            },
        ),
        migrations.CreateModel(
            name="UploadResult",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("row", models.IntegerField()),
                ("key", models.TextField()),
                ("verdict", models.TextField()),
                ("problem", models.BooleanField()),
                ("message", models.TextField()),
                ("amount", models.TextField()),
                ("order_id", models.BigIntegerField(null=True)),
                (
                    "upload",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="orders.upload",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [models.Index(fields=["upload", "-problem", "row"], name="orders_upload_problems_first")],
            },
        ),
    ]
