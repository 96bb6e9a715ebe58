import re

import django.contrib.postgres.indexes
import django.core.validators
import django.db.models.deletion
import django.db.models.expressions
import django.db.models.functions.comparison
import django.db.models.functions.text
import django.db.models.lookups
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import actors.storage.constraints
import orders.models.shop


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("orders", "0001_trigrams"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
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
                ("shipping_credited", models.BooleanField(default=False)),
                ("paid", models.BigIntegerField(default=0)),
                ("refunded", models.BigIntegerField(default=0)),
                ("deadline_at", models.DateTimeField(null=True)),
                ("payment_url", models.TextField(null=True)),
                ("status", models.TextField()),
            ],
            options={
                "default_permissions": ("add", "view"),
                "indexes": [
                    models.Index(fields=["tenant", "id"], name="orders_order_newest"),
                    models.Index(fields=["tenant", "status", "id"], name="orders_order_by_status"),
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
            name="Line",
            fields=[
                ("id", models.BigIntegerField(editable=False, primary_key=True, serialize=False)),
                ("sku", models.TextField(blank=True)),
                ("name", models.TextField(blank=True)),
                ("quantity", models.IntegerField()),
                ("unit_price", models.BigIntegerField()),
                ("tax", models.BigIntegerField(default=0)),
                ("discount", models.BigIntegerField(default=0)),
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
                        ]
                    ),
                ),
                ("reason", models.TextField()),
                ("owner", models.TextField()),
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
            name="Payment",
            fields=[
                ("id", models.BigIntegerField(editable=False, primary_key=True, serialize=False)),
                ("amount", models.BigIntegerField()),
                ("method", models.TextField()),
                ("provider", models.TextField(blank=True)),
                ("reference", models.TextField(blank=True)),
                ("received_at", models.DateTimeField()),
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
            options={
                "constraints": [models.UniqueConstraint(fields=("shop", "method"), name="orders_method_once")],
            },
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
            options={
                "constraints": [models.UniqueConstraint(fields=("shop", "kind"), name="orders_mail_once")],
            },
        ),
    ]
