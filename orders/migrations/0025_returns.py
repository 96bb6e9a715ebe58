import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0024_waiting_lines"),
    ]

    operations = [
        migrations.AlterField(
            model_name="mailsetting",
            name="kind",
            field=models.CharField(
                choices=[
                    ("payment_request", "Payment request"),
                    ("reminder", "Reminder"),
                    ("paid", "Paid"),
                    ("shipped", "Shipped"),
                    ("cancelled", "Cancelled"),
                    ("refund", "Refund"),
                    ("return_approved", "Return approved"),
                    ("return_declined", "Return declined"),
                    ("replacement", "Replacement"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="sentmail",
            name="kind",
            field=models.CharField(
                choices=[
                    ("payment_request", "Payment request"),
                    ("reminder", "Reminder"),
                    ("paid", "Paid"),
                    ("shipped", "Shipped"),
                    ("cancelled", "Cancelled"),
                    ("refund", "Refund"),
                    ("return_approved", "Return approved"),
                    ("return_declined", "Return declined"),
                    ("replacement", "Replacement"),
                ],
                max_length=20,
            ),
        ),
        migrations.CreateModel(
            name="Return",
            fields=[
                ("id", models.BigIntegerField(editable=False, primary_key=True, serialize=False)),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("requested", "Requested"),
                            ("approved", "Approved"),
                            ("received", "Received"),
                            ("refunded", "Refunded"),
                            ("replaced", "Replaced"),
                            ("declined", "Declined"),
                            ("withdrawn", "Withdrawn"),
                        ]
                    ),
                ),
                (
                    "wish",
                    models.TextField(
                        choices=[("refund", "Refund"), ("exchange", "Exchange"), ("replacement", "Replacement")]
                    ),
                ),
                ("lines", models.JSONField()),
                ("note", models.TextField(blank=True)),
                ("answer", models.TextField(blank=True)),
                ("fee", models.BigIntegerField(default=0)),
                ("replacements", models.JSONField(default=list)),
                ("requested_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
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
                        condition=models.Q(("status__in", ("requested", "approved", "received"))),
                        fields=["status", "id"],
                        name="orders_return_open",
                    )
                ],
            },
        ),
    ]
