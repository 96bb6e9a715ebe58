import django.db.models.expressions
import django.db.models.functions.math
import django.db.models.lookups
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0009_provider_feed"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="order",
            options={
                "default_permissions": ("add", "view"),
                "permissions": [
                    ("charge_order", "Can charge a saved card"),
                    ("export_order", "Can export orders"),
                    ("erase_order", "Can erase a customer"),
                ],
            },
        ),
        migrations.RemoveIndex(
            model_name="order",
            name="orders_order_unsettled",
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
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
        ),
    ]
