import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import simple_history.models
from django.db import migrations, models

import orders.providers.registry
import orders.secrets


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0005_webhooks"),
    ]

    operations = [
        migrations.AddField(
            model_name="hold",
            name="reference",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="shipment",
            name="tracked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="shipment",
            name="tracking_status",
            field=models.TextField(blank=True),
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
                ]
            ),
        ),
        migrations.CreateModel(
            name="HistoricalPaymentClaim",
            fields=[
                ("history_command", models.TextField()),
                ("history_from", models.TextField()),
                ("history_by", models.TextField()),
                ("history_changes", models.JSONField(null=True)),
                ("id", models.BigIntegerField(blank=True)),
                ("tenant", models.TextField(editable=False)),
                ("key", models.TextField(editable=False)),
                ("version", models.BigIntegerField(default=0, editable=False)),
                ("forced_version", models.BigIntegerField(editable=False, null=True)),
                ("created_at", models.DateTimeField(editable=False)),
                ("updated_at", models.DateTimeField(editable=False)),
                ("holder", models.TextField(blank=True)),
                ("history_change_reason", models.TextField(null=True)),
                ("history_user_id", models.TextField(null=True)),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField()),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
            ],
            options={
                "verbose_name": "historical payment claim",
                "verbose_name_plural": "historical payment claims",
                "ordering": ["-version"],
                "get_latest_by": "version",
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("id", "version"), name="orders_paymentclaim_versions")],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="PaymentClaim",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("tenant", models.TextField(db_collation="C", editable=False)),
                ("key", models.TextField(db_collation="C", editable=False)),
                ("version", models.BigIntegerField(default=0, editable=False)),
                ("forced_version", models.BigIntegerField(editable=False, null=True)),
                ("created_at", models.DateTimeField(editable=False)),
                ("updated_at", models.DateTimeField(editable=False)),
                ("holder", models.TextField(blank=True)),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("tenant", "key"), name="orders_paymentclaim_key")],
            },
            bases=(models.Model, object),
        ),
        migrations.CreateModel(
            name="ProviderAccount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("provider", models.CharField(choices=orders.providers.registry.choices, max_length=50)),
                (
                    "api_key",
                    orders.secrets.SecretField(
                        blank=True,
                        help_text="Without it, nothing is called.",
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[!-~]+\\Z", "It must be ASCII, with no spaces or line breaks."
                            )
                        ],
                        verbose_name="API key",
                    ),
                ),
                (
                    "webhook_secret",
                    orders.secrets.SecretField(blank=True, help_text="Without it, no webhook is accepted."),
                ),
                (
                    "previous_webhook_secret",
                    orders.secrets.SecretField(
                        blank=True, help_text="Also accepted. Empty it once a rotation is over."
                    ),
                ),
                (
                    "api_base",
                    models.CharField(
                        blank=True,
                        help_text="Leave empty for the provider's own.",
                        max_length=500,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\Ahttps?://[^\\s/@?#]+(/[^\\s?#]*)?\\Z", "It must be an http or https address."
                            )
                        ],
                        verbose_name="API base",
                    ),
                ),
                ("feed_position", models.BigIntegerField(default=0, editable=False)),
                ("reconciled_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "shop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="provider_accounts", to="orders.shop"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PaymentAttempt",
            fields=[
                ("reference", models.TextField(blank=True)),
                ("poll_at", models.DateTimeField(null=True)),
                ("polls", models.IntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("kind", models.TextField(choices=[("checkout", "Checkout"), ("charge", "Charge")])),
                ("amount", models.BigIntegerField()),
                ("state", models.TextField(default="open")),
                ("calls", models.IntegerField(default=0)),
                ("url", models.TextField(blank=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("customer", models.TextField(blank=True)),
                ("payment_method", models.TextField(blank=True)),
                ("request_key", models.TextField(null=True)),
                (
                    "order",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orders.order",
                    ),
                ),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orders.provideraccount"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Tracker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reference", models.TextField(blank=True)),
                ("poll_at", models.DateTimeField(null=True)),
                ("polls", models.IntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("shipment", models.BigIntegerField()),
                ("tracking_number", models.TextField()),
                ("seen", models.TextField(blank=True)),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orders.provideraccount"
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orders.order",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="IncomingMessage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("provider", models.TextField()),
                (
                    "source",
                    models.TextField(
                        choices=[
                            ("webhook", "Webhook"),
                            ("call", "Call"),
                            ("poll", "Poll"),
                            ("reconciliation", "Reconciliation"),
                        ]
                    ),
                ),
                ("message_id", models.TextField(null=True)),
                ("kind", models.TextField()),
                ("subject", models.TextField(blank=True)),
                ("alias", models.TextField(blank=True)),
                (
                    "status",
                    models.TextField(choices=[("applied", "Applied"), ("ignored", "Ignored"), ("kept", "Kept")]),
                ),
                ("reason", models.TextField(blank=True)),
                ("repeats", models.IntegerField(default=0)),
                ("report", models.JSONField()),
                ("payload", models.TextField(blank=True)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "order",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="incoming_messages",
                        to="orders.order",
                    ),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="incoming_messages",
                        to="orders.shop",
                    ),
                ),
            ],
            options={
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(fields=["shop", "id"], name="orders_incoming_newest"),
                    models.Index(fields=["subject"], name="orders_incoming_subject"),
                    models.Index(
                        condition=models.Q(("status", "kept")), fields=["shop", "provider"], name="orders_incoming_kept"
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("shop", "provider", "message_id"), name="orders_incoming_once")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="provideraccount",
            constraint=models.UniqueConstraint(fields=("shop", "provider"), name="orders_provider_once"),
        ),
        migrations.AddIndex(
            model_name="paymentattempt",
            index=models.Index(
                condition=models.Q(("poll_at__isnull", False)), fields=["poll_at"], name="orders_attempt_due"
            ),
        ),
        migrations.AddConstraint(
            model_name="paymentattempt",
            constraint=models.UniqueConstraint(
                condition=models.Q(("poll_at__isnull", False)), fields=("order", "kind"), name="orders_one_live_attempt"
            ),
        ),
        migrations.AddIndex(
            model_name="tracker",
            index=models.Index(
                condition=models.Q(("poll_at__isnull", False)), fields=["poll_at"], name="orders_tracker_due"
            ),
        ),
        migrations.AddIndex(
            model_name="tracker",
            index=models.Index(fields=["reference"], name="orders_tracker_reference"),
        ),
        migrations.AddConstraint(
            model_name="tracker",
            constraint=models.UniqueConstraint(fields=("shipment", "tracking_number"), name="orders_tracked_once"),
        ),
    ]
