import re
import uuid

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.core.validators
import django.db.models.deletion
import django.db.models.expressions
import django.db.models.functions.comparison
import django.db.models.functions.datetime
import django.db.models.functions.math
import django.db.models.functions.text
import django.db.models.lookups
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import actors.storage.constraints
import orders.models.shop
import orders.models.webhooks
import orders.provider_registry
import orders.secrets


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("orders", "0001_trigrams"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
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
            name="HistoricalOrder",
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
                ("currency", models.TextField()),
                (
                    "payment_method",
                    models.TextField(
                        choices=[
                            ("card", "Card"),
                            ("transfer", "Transfer"),
                            ("cash_on_delivery", "Cash on delivery"),
                            ("invoice", "Invoice"),
                        ]
                    ),
                ),
                ("shipping", models.BigIntegerField(default=0)),
                ("tax", models.BigIntegerField(default=0)),
                ("discount", models.BigIntegerField(default=0)),
                ("total", models.BigIntegerField(default=0)),
                ("credited", models.BigIntegerField(default=0)),
                ("written_off", models.BigIntegerField(default=0)),
                ("shipping_credited", models.BooleanField(default=False)),
                ("paid", models.BigIntegerField(default=0)),
                ("refunded", models.BigIntegerField(default=0)),
                ("deadline_at", models.DateTimeField(null=True)),
                ("payment_url", models.TextField(null=True)),
                ("status", models.TextField()),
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
                "verbose_name": "historical order",
                "verbose_name_plural": "historical orders",
                "ordering": ["-version"],
                "get_latest_by": "version",
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("id", "version"), name="orders_order_versions")],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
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
            name="HistoricalStock",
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
                ("on_hand", models.BigIntegerField(default=0)),
                ("reserved", models.BigIntegerField(default=0)),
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
                "verbose_name": "historical stock",
                "verbose_name_plural": "historical stock",
                "ordering": ["-version"],
                "get_latest_by": "version",
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("id", "version"), name="orders_stock_versions")],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("tenant", models.TextField(db_collation="C", editable=False)),
                ("key", models.TextField(db_collation="C", editable=False)),
                ("version", models.BigIntegerField(default=0, editable=False)),
                ("forced_version", models.BigIntegerField(editable=False, null=True)),
                ("created_at", models.DateTimeField(editable=False)),
                ("updated_at", models.DateTimeField(editable=False)),
                ("currency", models.TextField()),
                (
                    "payment_method",
                    models.TextField(
                        choices=[
                            ("card", "Card"),
                            ("transfer", "Transfer"),
                            ("cash_on_delivery", "Cash on delivery"),
                            ("invoice", "Invoice"),
                        ]
                    ),
                ),
                ("shipping", models.BigIntegerField(default=0)),
                ("tax", models.BigIntegerField(default=0)),
                ("discount", models.BigIntegerField(default=0)),
                ("total", models.BigIntegerField(default=0)),
                ("credited", models.BigIntegerField(default=0)),
                ("written_off", models.BigIntegerField(default=0)),
                ("shipping_credited", models.BooleanField(default=False)),
                ("paid", models.BigIntegerField(default=0)),
                ("refunded", models.BigIntegerField(default=0)),
                ("deadline_at", models.DateTimeField(null=True)),
                ("payment_url", models.TextField(null=True)),
                ("status", models.TextField()),
            ],
            options={
                "permissions": [
                    ("charge_order", "Can charge a saved card"),
                    ("export_order", "Can export orders"),
                    ("erase_order", "Can erase a customer"),
                ],
                "default_permissions": ("add", "view"),
                "indexes": [
                    models.Index(fields=["tenant", "id"], name="orders_order_newest"),
                    models.Index(fields=["tenant", "status", "id"], name="orders_order_by_status"),
                    models.Index(
                        condition=models.Q(
                            models.Q(
                                django.db.models.lookups.Exact(
                                    django.db.models.functions.math.Sign(
                                        django.db.models.expressions.CombinedExpression(
                                            django.db.models.expressions.CombinedExpression(
                                                django.db.models.expressions.CombinedExpression(
                                                    models.F("total"), "-", models.F("credited")
                                                ),
                                                "-",
                                                models.F("paid"),
                                            ),
                                            "+",
                                            models.F("refunded"),
                                        )
                                    ),
                                    1,
                                ),
                                ("status__in", ["ACCEPTED", "PAID", "SHIPPED", "DELIVERED", "CANCELLED", "RETURNED"]),
                            ),
                            models.Q(
                                django.db.models.lookups.Exact(
                                    django.db.models.functions.math.Sign(
                                        django.db.models.expressions.CombinedExpression(
                                            django.db.models.expressions.CombinedExpression(
                                                django.db.models.expressions.CombinedExpression(
                                                    models.F("total"), "-", models.F("credited")
                                                ),
                                                "-",
                                                models.F("paid"),
                                            ),
                                            "+",
                                            models.F("refunded"),
                                        )
                                    ),
                                    -1,
                                ),
                                ("status__in", ["ACCEPTED", "PAID", "SHIPPED", "DELIVERED", "CANCELLED", "RETURNED"]),
                            ),
                            _connector="OR",
                        ),
                        fields=["tenant", "id"],
                        name="orders_order_unsettled",
                    ),
                    models.Index(
                        fields=["tenant", "created_at"],
                        name="orders_order_by_date",
                    ),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            ("credited__range", (0, models.F("total"))), ("refunded__range", (0, models.F("paid")))
                        ),
                        name="orders_money_adds_up",
                    ),
                    models.UniqueConstraint(fields=("tenant", "key"), name="orders_order_key"),
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "status__in",
                                [
                                    "NEW",
                                    "AWAITING_PAYMENT",
                                    "ACCEPTED",
                                    "PAID",
                                    "SHIPPED",
                                    "DELIVERED",
                                    "CANCELLED",
                                    "RETURNED",
                                ],
                            )
                        ),
                        name="orders_order_states",
                    ),
                    actors.storage.constraints.LegalMoves(
                        initial="NEW",
                        moves=[
                            ("ACCEPTED", "CANCELLED"),
                            ("ACCEPTED", "PAID"),
                            ("ACCEPTED", "SHIPPED"),
                            ("AWAITING_PAYMENT", "CANCELLED"),
                            ("AWAITING_PAYMENT", "PAID"),
                            ("DELIVERED", "RETURNED"),
                            ("NEW", "ACCEPTED"),
                            ("NEW", "AWAITING_PAYMENT"),
                            ("NEW", "CANCELLED"),
                            ("NEW", "PAID"),
                            ("PAID", "CANCELLED"),
                            ("PAID", "SHIPPED"),
                            ("SHIPPED", "DELIVERED"),
                            ("SHIPPED", "RETURNED"),
                        ],
                        name="orders_order_moves",
                    ),
                ],
            },
            bases=(models.Model, object),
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
            name="SentMail",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("payment_request", "Payment request"),
                            ("reminder", "Reminder"),
                            ("paid", "Paid"),
                            ("shipped", "Shipped"),
                            ("cancelled", "Cancelled"),
                            ("refund", "Refund"),
                        ],
                        max_length=20,
                    ),
                ),
                ("message_id", models.TextField()),
                ("sent_at", models.DateTimeField(auto_now_add=True)),
                (
                    "order",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="sent_mails",
                        to="orders.order",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Shop",
            fields=[
                (
                    "slug",
                    models.CharField(
                        db_collation="C",
                        max_length=50,
                        primary_key=True,
                        serialize=False,
                        validators=[
                            django.core.validators.RegexValidator(
                                re.compile("^[-a-zA-Z0-9_]+\\Z"),
                                "Enter a valid “slug” consisting of letters, numbers, underscores or hyphens.",
                                "invalid",
                            )
                        ],
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "time_zone",
                    models.CharField(default="UTC", max_length=64, validators=[orders.models.shop.validate_time_zone]),
                ),
                (
                    "sender",
                    models.EmailField(
                        blank=True, help_text="The address that mail to customers comes from.", max_length=254
                    ),
                ),
                (
                    "payment_window_minutes",
                    models.PositiveIntegerField(
                        default=10080,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(527040),
                        ],
                    ),
                ),
                (
                    "write_off_percent",
                    models.PositiveSmallIntegerField(
                        default=10,
                        help_text="The largest shortfall that staff may write off, as a share of the order's total.",
                        validators=[django.core.validators.MaxValueValidator(100)],
                    ),
                ),
                ("staff", models.ManyToManyField(blank=True, related_name="shops", to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name="ProviderAccount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("provider", models.CharField(choices=orders.provider_registry.choices, max_length=50)),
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
            name="PaymentMethod",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "method",
                    models.CharField(
                        choices=[
                            ("card", "Card"),
                            ("transfer", "Transfer"),
                            ("cash_on_delivery", "Cash on delivery"),
                            ("invoice", "Invoice"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "window_minutes",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Leave empty to use the shop's.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(527040),
                        ],
                    ),
                ),
                (
                    "instructions",
                    models.TextField(blank=True, help_text="Shown to the customer with the payment request."),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="payment_methods", to="orders.shop"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MailSetting",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("payment_request", "Payment request"),
                            ("reminder", "Reminder"),
                            ("paid", "Paid"),
                            ("shipped", "Shipped"),
                            ("cancelled", "Cancelled"),
                            ("refund", "Refund"),
                        ],
                        max_length=20,
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                (
                    "subject",
                    models.CharField(blank=True, max_length=500, validators=[orders.models.shop.validate_template]),
                ),
                (
                    "body",
                    models.TextField(
                        blank=True,
                        help_text="A Django template. Leave empty for the standard text.",
                        validators=[orders.models.shop.validate_template],
                    ),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="mail_settings", to="orders.shop"
                    ),
                ),
            ],
        ),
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
            },
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(blank=True, max_length=100)),
                ("read_only", models.BooleanField(default=False)),
                ("prefix", models.CharField(editable=False, max_length=12)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("revoked_at", models.DateTimeField(editable=False, null=True)),
                (
                    "shop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="api_keys", to="orders.shop"
                    ),
                ),
            ],
            options={
                "verbose_name": "API key",
            },
        ),
        migrations.CreateModel(
            name="Stock",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("tenant", models.TextField(db_collation="C", editable=False)),
                ("key", models.TextField(db_collation="C", editable=False)),
                ("version", models.BigIntegerField(default=0, editable=False)),
                ("forced_version", models.BigIntegerField(editable=False, null=True)),
                ("created_at", models.DateTimeField(editable=False)),
                ("updated_at", models.DateTimeField(editable=False)),
                ("on_hand", models.BigIntegerField(default=0)),
                ("reserved", models.BigIntegerField(default=0)),
            ],
            options={
                "verbose_name_plural": "stock",
                "default_permissions": ("view",),
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("reserved__gte", 0), ("reserved__lte", models.F("on_hand"))),
                        name="orders_never_oversold",
                    ),
                    models.UniqueConstraint(fields=("tenant", "key"), name="orders_stock_key"),
                ],
            },
            bases=(models.Model, object),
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
            },
        ),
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
        migrations.CreateModel(
            name="Line",
            fields=[
                ("id", models.BigIntegerField(editable=False, primary_key=True, serialize=False)),
                ("sku", models.TextField(blank=True)),
                ("name", models.TextField(blank=True)),
                ("quantity", models.IntegerField()),
                ("unit_price", models.BigIntegerField()),
                ("tax", models.BigIntegerField(default=0)),
                ("discount", models.BigIntegerField(default=0)),
                ("ordered", models.JSONField(null=True)),
                ("requires_shipping", models.BooleanField(default=True)),
                ("reserved", models.IntegerField(default=0)),
                ("shipped", models.IntegerField(default=0)),
                ("cancelled", models.IntegerField(default=0)),
                ("returned", models.IntegerField(default=0)),
                ("lost", models.IntegerField(default=0)),
                ("refunded", models.IntegerField(default=0)),
                ("credited", models.BigIntegerField(default=0)),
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
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            django.db.models.lookups.GreaterThanOrEqual(
                                django.db.models.functions.comparison.Least(
                                    "unit_price",
                                    "reserved",
                                    "cancelled",
                                    "returned",
                                    "lost",
                                    django.db.models.expressions.CombinedExpression(
                                        django.db.models.expressions.CombinedExpression(
                                            django.db.models.expressions.CombinedExpression(
                                                models.F("quantity"), "-", models.F("shipped")
                                            ),
                                            "-",
                                            models.F("cancelled"),
                                        ),
                                        "-",
                                        models.F("reserved"),
                                    ),
                                    django.db.models.expressions.CombinedExpression(
                                        django.db.models.expressions.CombinedExpression(
                                            models.F("shipped"), "-", models.F("returned")
                                        ),
                                        "-",
                                        models.F("lost"),
                                    ),
                                    django.db.models.expressions.CombinedExpression(
                                        models.F("refunded"), "-", models.F("cancelled")
                                    ),
                                    django.db.models.expressions.CombinedExpression(
                                        models.F("quantity"), "-", models.F("refunded")
                                    ),
                                    output_field=models.BigIntegerField(),
                                ),
                                0,
                            )
                        ),
                        name="orders_line_adds_up",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("id", models.BigIntegerField(editable=False, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.TextField(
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
                ("reason", models.TextField()),
                ("owner", models.TextField()),
                ("reference", models.TextField(blank=True)),
                ("placed_at", models.DateTimeField()),
                ("released_at", models.DateTimeField(null=True)),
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
                        condition=models.Q(("released_at", None)), fields=["kind", "id"], name="orders_hold_open"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Customer",
            fields=[
                ("id", models.BigIntegerField(editable=False, primary_key=True, serialize=False)),
                ("email", models.TextField(blank=True)),
                ("name", models.TextField(blank=True)),
                ("shipping_address", models.JSONField(null=True)),
                ("search", models.TextField()),
                ("erased", models.BooleanField(default=False)),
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
                    django.contrib.postgres.indexes.GinIndex(
                        fields=["search"], name="orders_customer_search", opclasses=["gin_trgm_ops"]
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="BulkResult",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("refused", models.BooleanField()),
                ("reason", models.TextField(blank=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="orders.bulkrun",
                    ),
                ),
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
            ],
            options={
                "default_permissions": (),
                "indexes": [models.Index(fields=["run", "-refused", "id"], name="orders_bulk_refused_first")],
            },
        ),
        migrations.CreateModel(
            name="Payment",
            fields=[
                ("id", models.BigIntegerField(editable=False, primary_key=True, serialize=False)),
                ("amount", models.BigIntegerField()),
                ("method", models.TextField()),
                ("provider", models.TextField(blank=True)),
                ("reference", models.TextField(blank=True)),
                ("received_at", models.DateTimeField()),
                ("confirmed", models.BooleanField(default=False)),
                ("voided", models.BooleanField(default=False)),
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
                        condition=models.Q(("reference__gt", "")), fields=["reference"], name="orders_payment_reference"
                    )
                ],
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("amount__gt", 0)), name="orders_payment_positive")
                ],
            },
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
                "indexes": [
                    models.Index(
                        condition=models.Q(("poll_at__isnull", False)), fields=["poll_at"], name="orders_attempt_due"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("poll_at__isnull", False)),
                        fields=("order", "kind"),
                        name="orders_one_live_attempt",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Refund",
            fields=[
                ("id", models.BigIntegerField(editable=False, primary_key=True, serialize=False)),
                ("payment", models.BigIntegerField()),
                ("amount", models.BigIntegerField()),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("requested", "Requested"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("withdrawn", "Withdrawn"),
                            ("carried", "Carried"),
                        ]
                    ),
                ),
                ("reason", models.TextField()),
                ("excess", models.BooleanField(default=False)),
                ("provider", models.TextField(blank=True)),
                ("reference", models.TextField(blank=True)),
                ("requested_at", models.DateTimeField()),
                ("settled_at", models.DateTimeField(null=True)),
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
                        condition=models.Q(("status", "requested")), fields=["requested_at"], name="orders_refund_open"
                    )
                ],
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("amount__gt", 0)), name="orders_refund_positive")
                ],
            },
        ),
        migrations.CreateModel(
            name="Shipment",
            fields=[
                ("id", models.BigIntegerField(editable=False, primary_key=True, serialize=False)),
                ("carrier", models.TextField(blank=True)),
                ("tracking_number", models.TextField(blank=True)),
                ("units", models.JSONField()),
                ("replaces", models.BigIntegerField(null=True)),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("shipped", "Shipped"),
                            ("trouble", "Trouble"),
                            ("delivered", "Delivered"),
                            ("lost", "Lost"),
                            ("returned", "Returned"),
                        ]
                    ),
                ),
                ("shipped_at", models.DateTimeField()),
                ("delivered_at", models.DateTimeField(null=True)),
                ("tracking_status", models.TextField(blank=True)),
                ("tracked_at", models.DateTimeField(null=True)),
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
                        django.db.models.functions.text.Upper("tracking_number"),
                        condition=models.Q(("tracking_number__gt", "")),
                        name="orders_shipment_tracking",
                    ),
                    models.Index(
                        condition=models.Q(("status", "trouble")), fields=["shipped_at"], name="orders_shipment_trouble"
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="provideraccount",
            constraint=models.UniqueConstraint(fields=("shop", "provider"), name="orders_provider_once"),
        ),
        migrations.AddConstraint(
            model_name="paymentmethod",
            constraint=models.UniqueConstraint(fields=("shop", "method"), name="orders_method_once"),
        ),
        migrations.AddConstraint(
            model_name="mailsetting",
            constraint=models.UniqueConstraint(fields=("shop", "kind"), name="orders_mail_once"),
        ),
        migrations.AddIndex(
            model_name="loadedrow",
            index=models.Index(
                condition=models.Q(("unfinished_file__gt", "")),
                fields=["shop", "unfinished_file"],
                name="orders_file_unfinished",
            ),
        ),
        migrations.AddIndex(
            model_name="incomingmessage",
            index=models.Index(fields=["shop", "id"], name="orders_incoming_newest"),
        ),
        migrations.AddIndex(
            model_name="incomingmessage",
            index=models.Index(fields=["subject"], name="orders_incoming_subject"),
        ),
        migrations.AddIndex(
            model_name="incomingmessage",
            index=models.Index(
                condition=models.Q(("status", "kept")), fields=["shop", "provider"], name="orders_incoming_kept"
            ),
        ),
        migrations.AddConstraint(
            model_name="incomingmessage",
            constraint=models.UniqueConstraint(fields=("shop", "provider", "message_id"), name="orders_incoming_once"),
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
        migrations.AddIndex(
            model_name="unmatchedpayment",
            index=models.Index(
                condition=models.Q(("status", "open")), fields=["shop", "id"], name="orders_unmatched_open"
            ),
        ),
        migrations.AddConstraint(
            model_name="unmatchedpayment",
            constraint=models.UniqueConstraint(fields=("shop", "digest"), name="orders_unmatched_once"),
        ),
        migrations.AddIndex(
            model_name="uploadresult",
            index=models.Index(fields=["upload", "-problem", "row"], name="orders_upload_problems_first"),
        ),
    ]
