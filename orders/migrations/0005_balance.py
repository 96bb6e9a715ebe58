from django.db import migrations, models
from django.db.models.expressions import CombinedExpression
from django.db.models.functions import Sign
from django.db.models.lookups import Exact


class Migration(migrations.Migration):
    dependencies = [("orders", "0004_fill_journal")]

    operations = [
        migrations.RemoveConstraint(
            model_name="order",
            name="orders_money_adds_up",
        ),
        migrations.RemoveIndex(
            model_name="order",
            name="orders_order_unsettled",
        ),
        migrations.RemoveField(
            model_name="historicalorder",
            name="credited",
        ),
        migrations.RemoveField(
            model_name="order",
            name="credited",
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
                condition=models.Q(
                    models.Q(
                        Exact(Sign(models.F("balance")), 1),
                        ("status__in", ["ACCEPTED", "PAID", "SHIPPED", "DELIVERED", "CANCELLED", "RETURNED"]),
                    ),
                    models.Q(
                        Exact(Sign(models.F("balance")), -1),
                        ("status__in", ["ACCEPTED", "PAID", "SHIPPED", "DELIVERED", "CANCELLED", "RETURNED"]),
                    ),
                    _connector="OR",
                ),
                fields=["tenant", "id"],
                name="orders_order_unsettled",
            ),
        ),
        migrations.AddConstraint(
            model_name="order",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "balance__range",
                        (
                            CombinedExpression(models.F("refunded"), "-", models.F("paid")),
                            CombinedExpression(
                                CombinedExpression(
                                    CombinedExpression(models.F("total"), "-", models.F("written_off")),
                                    "+",
                                    models.F("refunded"),
                                ),
                                "-",
                                models.F("paid"),
                            ),
                        ),
                    ),
                    ("refunded__range", (0, models.F("paid"))),
                    ("written_off__gte", 0),
                ),
                name="orders_money_adds_up",
            ),
        ),
    ]
