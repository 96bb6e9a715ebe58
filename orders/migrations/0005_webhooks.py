import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

import orders.models.webhooks
import orders.secrets


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0004_back_office"),
    ]

    operations = [
        migrations.CreateModel(
            name="WebhookEndpoint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "url",
                    models.CharField(
                        max_length=2000,
                        validators=[
                            django.core.validators.URLValidator(["http", "https"]),
                            orders.models.webhooks.validate_no_password,
                        ],
                        verbose_name="URL",
                    ),
                ),
                (
                    "event_types",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="With none chosen, it gets all.",
                        validators=[orders.models.webhooks.validate_event_types],
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                ("secret", orders.secrets.SecretField(default=orders.models.webhooks.new_secret, editable=False)),
                ("former_secret", orders.secrets.SecretField(default="", editable=False)),
                ("rotated_at", models.DateTimeField(editable=False, null=True)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="webhook_endpoints", to="orders.shop"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WebhookAttempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.BigIntegerField()),
                ("event_type", models.TextField()),
                ("number", models.IntegerField()),
                ("status_code", models.IntegerField(null=True)),
                ("error", models.TextField(blank=True)),
                ("seconds", models.FloatField()),
                ("at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "order",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="webhook_attempts",
                        to="orders.order",
                    ),
                ),
                (
                    "endpoint",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempts",
                        to="orders.webhookendpoint",
                    ),
                ),
            ],
            options={
                "default_permissions": ("view",),
            },
        ),
    ]
