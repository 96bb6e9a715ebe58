import django.db.models.deletion
import django.utils.timezone
import django_fsm
import simple_history.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Outbox",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField(unique=True)),
                ("kind", models.TextField()),
                ("payload", models.JSONField()),
                ("run_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("attempts", models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="HistoricalOrder",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                ("reference", models.TextField(db_index=True)),
                (
                    "status",
                    django_fsm.FSMField(
                        choices=[
                            ("NEW", "NEW"),
                            ("AWAITING_PAYMENT", "AWAITING_PAYMENT"),
                            ("PAID", "PAID"),
                            ("SHIPPED", "SHIPPED"),
                            ("DELIVERED", "DELIVERED"),
                            ("CANCELLED", "CANCELLED"),
                        ],
                        default="NEW",
                        max_length=50,
                        protected=True,
                    ),
                ),
                ("version", models.BigIntegerField(default=0)),
                ("email", models.TextField()),
                ("name", models.TextField()),
                ("shipping_address", models.JSONField(default=dict)),
                ("currency", models.TextField()),
                ("total", models.BigIntegerField()),
                ("paid", models.BigIntegerField(default=0)),
                ("deadline_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical order",
                "verbose_name_plural": "historical orders",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reference", models.TextField(unique=True)),
                (
                    "status",
                    django_fsm.FSMField(
                        choices=[
                            ("NEW", "NEW"),
                            ("AWAITING_PAYMENT", "AWAITING_PAYMENT"),
                            ("PAID", "PAID"),
                            ("SHIPPED", "SHIPPED"),
                            ("DELIVERED", "DELIVERED"),
                            ("CANCELLED", "CANCELLED"),
                        ],
                        default="NEW",
                        max_length=50,
                        protected=True,
                    ),
                ),
                ("version", models.BigIntegerField(default=0)),
                ("email", models.TextField()),
                ("name", models.TextField()),
                ("shipping_address", models.JSONField(default=dict)),
                ("currency", models.TextField()),
                ("total", models.BigIntegerField()),
                ("paid", models.BigIntegerField(default=0)),
                ("deadline_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["status", "-id"], name="shop_order_status_ac8167_idx"),
                    models.Index(
                        condition=models.Q(("status", "AWAITING_PAYMENT")), fields=["deadline_at"], name="due"
                    ),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            ("status__in", ["NEW", "AWAITING_PAYMENT", "PAID", "SHIPPED", "DELIVERED", "CANCELLED"])
                        ),
                        name="known_status",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Line",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sku", models.TextField()),
                ("name", models.TextField()),
                ("quantity", models.IntegerField()),
                ("unit_price", models.BigIntegerField()),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="lines", to="shop.order"
                    ),
                ),
            ],
        ),
    ]
