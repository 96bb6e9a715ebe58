import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0006_providers"),
    ]

    operations = [
        migrations.CreateModel(
            name="LoadedRow",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "shop", "digest", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("digest", models.TextField(db_collation="C")),
                ("unfinished_file", models.TextField(blank=True)),
                ("value", models.TextField(blank=True)),
                ("loaded_at", models.DateTimeField(auto_now_add=True)),
                (
                    "shop",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orders.shop"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        condition=models.Q(("unfinished_file__gt", "")),
                        fields=["shop", "unfinished_file"],
                        name="orders_file_unfinished",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="UnmatchedPayment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.TextField(db_collation="C", editable=False)),
                ("amount", models.BigIntegerField()),
                ("currency", models.TextField()),
                ("method", models.TextField()),
                ("reference", models.TextField()),
                ("received_at", models.DateTimeField()),
                ("payer", models.TextField(blank=True)),
                ("purpose", models.TextField(blank=True)),
                ("problem", models.TextField()),
                ("file_name", models.TextField(blank=True)),
                ("row", models.IntegerField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "status",
                    models.TextField(
                        choices=[("open", "Open"), ("assigned", "Assigned"), ("dismissed", "Dismissed")], default="open"
                    ),
                ),
                ("resolved_by", models.TextField(blank=True)),
                ("resolved_at", models.DateTimeField(null=True)),
                ("note", models.TextField(blank=True)),
                (
                    "order",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orders.order",
                    ),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="unmatched_payments",
                        to="orders.shop",
                    ),
                ),
            ],
            options={
                "default_permissions": ("view", "change"),
                "indexes": [
                    models.Index(
                        condition=models.Q(("status", "open")), fields=["shop", "id"], name="orders_unmatched_open"
                    )
                ],
                "constraints": [models.UniqueConstraint(fields=("shop", "digest"), name="orders_unmatched_once")],
            },
        ),
    ]
