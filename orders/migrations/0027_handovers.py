import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0026_stock_webhooks"),
    ]

    operations = [
        migrations.AddField(
            model_name="apikey",
            name="location",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="orders.location",
            ),
        ),
        migrations.CreateModel(
            name="Handover",
            fields=[
                ("id", models.BigIntegerField(editable=False, primary_key=True, serialize=False)),
                ("location", models.IntegerField()),
                ("location_name", models.TextField(blank=True)),
                ("units", models.JSONField()),
                ("parcels", models.JSONField(default=())),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("sent", "To ship"),
                            ("recalled", "Asked back"),
                            ("shipped", "Shipped"),
                            ("given_up", "Given up"),
                        ]
                    ),
                ),
                ("sent_at", models.DateTimeField()),
                ("recalled_at", models.DateTimeField(null=True)),
                ("overtaken", models.BooleanField(default=False)),
                ("command", models.TextField(blank=True, default="")),
                ("asked_for", models.JSONField(null=True)),
                ("reason", models.TextField(blank=True, default="")),
                ("asked_by", models.TextField(blank=True, default="")),
                ("asker_id", models.TextField(null=True)),
                (
                    "order",
                    models.ForeignKey(
                        db_constraint=False,
                        editable=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orders.order",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        condition=models.Q(("status__in", ["sent", "recalled"])),
                        fields=["location", "order"],
                        name="orders_handover_open",
                    ),
                    models.Index(
                        condition=models.Q(("overtaken", True)), fields=["order"], name="orders_handover_overtaken"
                    ),
                ],
            },
        ),
    ]
