import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import orders.models.hold_rules


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0019_key_scopes"),
    ]

    operations = [
        migrations.AddField(
            model_name="shop",
            name="return_window_days",
            field=models.PositiveSmallIntegerField(
                blank=True,
                null=True,
                db_default=0,
                default=14,
                help_text="For how long after delivery the customer's page takes a request. With 0 it takes none.",
                validators=[django.core.validators.MaxValueValidator(3660)],
                verbose_name="days to ask for a return",
            ),
        ),
        migrations.AlterField(
            model_name="hold",
            name="kind",
            field=models.TextField(
                choices=[
                    ("manual", "Manual"),
                    ("stock", "Stock"),
                    ("balance", "Balance"),
                    ("refunded", "Refunded"),
                    ("erased", "Erased"),
                    ("dispute", "Dispute"),
                    ("rule", "Rule"),
                ]
            ),
        ),
        migrations.CreateModel(
            name="HoldRule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "reason",
                    models.CharField(
                        help_text="Staff see it on the order. The customer does not.",
                        max_length=500,
                        validators=[django.core.validators.ProhibitNullCharactersValidator()],
                    ),
                ),
                (
                    "total_above",
                    models.BigIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000000000000),
                        ],
                        verbose_name="total above, in minor units",
                    ),
                ),
                (
                    "currency",
                    models.CharField(
                        blank=True, default="", help_text="Such as EUR. Leave it empty for any.", max_length=3
                    ),
                ),
                (
                    "countries",
                    models.TextField(
                        blank=True,
                        default="",
                        help_text="Such as US, CA.",
                        validators=[
                            django.core.validators.ProhibitNullCharactersValidator(),
                            orders.models.hold_rules.validate_countries,
                        ],
                        verbose_name="to one of these countries",
                    ),
                ),
                (
                    "countries_except",
                    models.TextField(
                        blank=True,
                        default="",
                        help_text="Such as DE, AT.",
                        validators=[
                            django.core.validators.ProhibitNullCharactersValidator(),
                            orders.models.hold_rules.validate_countries,
                        ],
                        verbose_name="to none of these countries",
                    ),
                ),
                (
                    "payment_methods",
                    models.TextField(
                        blank=True,
                        default="",
                        help_text="Such as invoice, cash_on_delivery.",
                        validators=[django.core.validators.ProhibitNullCharactersValidator()],
                        verbose_name="paid by one of these methods",
                    ),
                ),
                (
                    "skus",
                    models.TextField(
                        blank=True,
                        default="",
                        help_text="One on each line.",
                        validators=[django.core.validators.ProhibitNullCharactersValidator()],
                        verbose_name="with one of these SKUs",
                    ),
                ),
                (
                    "metadata",
                    models.TextField(
                        blank=True,
                        default="",
                        help_text="One on each line, such as risk = high. Repeat a key to allow it several values.",
                        validators=[
                            django.core.validators.ProhibitNullCharactersValidator(),
                            orders.models.hold_rules.validate_metadata,
                        ],
                        verbose_name="with this metadata",
                    ),
                ),
                ("from_file", models.BooleanField(default=False, editable=False)),
                (
                    "shop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="hold_rules", to="orders.shop"
                    ),
                ),
            ],
        ),
    ]
