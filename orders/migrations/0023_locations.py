"""Stored stock and reservations need no change: rows that name no location mean the one that the shop started with."""

import django.db.models.deletion
from django.core.validators import RegexValidator
from django.db import migrations, models

_NAME = RegexValidator(r"\A[a-z0-9][a-z0-9_-]*\Z", "It must be letters, digits, - and _, such as home or depot-2.")


class Migration(migrations.Migration):
    dependencies = [("orders", "0022_list_indexes")]

    operations = [
        migrations.CreateModel(
            "Location",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField(blank=True, editable=False)),
                (
                    "name",
                    models.CharField(
                        help_text="What the API and files call it, such as depot.", max_length=50, validators=[_NAME]
                    ),
                ),
                ("label", models.CharField(blank=True, help_text="What staff see, if not the name.", max_length=200)),
                (
                    "position",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="Orders are filled from the lowest first. Leave it empty for the last place.",
                    ),
                ),
                (
                    "closed",
                    models.BooleanField(default=False, help_text="It takes no more stock or orders. It must be empty."),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="locations", to="orders.shop"
                    ),
                ),
            ],
            options={
                "ordering": ["position", "number"],
                "default_permissions": ("add", "change", "view"),
                "constraints": [
                    models.UniqueConstraint(fields=("shop", "name"), name="orders_location_name_once"),
                    models.UniqueConstraint(fields=("shop", "number"), name="orders_location_number_once"),
                ],
            },
        ),
        migrations.AddField("line", "reserved_at", models.JSONField(null=True)),
        migrations.AddField("line", "awaited", models.IntegerField(db_default=0, default=0)),
        *(
            migrations.AddField(model, name, field)
            for model in ("stock", "historicalstock")
            for name, field in [
                ("counts", models.JSONField(null=True)),
                ("short", models.BigIntegerField(db_default=0, default=0)),
                ("awaited", models.BigIntegerField(db_default=0, default=0)),
            ]
        ),
        migrations.RemoveConstraint("stock", "orders_never_oversold"),
        migrations.AddConstraint(
            "stock",
            models.CheckConstraint(
                condition=models.Q(
                    on_hand__gte=0, reserved__gte=0, reserved__lte=models.F("on_hand") + models.F("short")
                ),
                name="orders_only_counts_fall_short",
            ),
        ),
    ]
