import django.db.models.expressions
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0003_resent_parcels"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="order",
            options={
                "default_permissions": ("add", "view"),
                "permissions": [("export_order", "Can export orders"), ("erase_order", "Can erase a customer")],
            },
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
                condition=models.Q(
                    ("status__in", ["ACCEPTED", "PAID", "SHIPPED", "DELIVERED", "CANCELLED", "RETURNED"]),
                    models.Q(
                        (
                            "paid",
                            django.db.models.expressions.CombinedExpression(
                                django.db.models.expressions.CombinedExpression(
                                    models.F("total"), "-", models.F("credited")
                                ),
                                "+",
                                models.F("refunded"),
                            ),
                        ),
                        _negated=True,
                    ),
                ),
                fields=["tenant", "id"],
                name="orders_order_unsettled",
            ),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
                condition=models.Q(("status__in", ["SHIPPED", "DELIVERED", "CANCELLED", "RETURNED"])),
                fields=["tenant", "created_at"],
                name="orders_order_closed_by_date",
            ),
        ),
    ]
