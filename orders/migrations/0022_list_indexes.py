from django.contrib.postgres.operations import AddIndexConcurrently
from django.db import migrations, models


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("orders", "0021_channels")]

    operations = [
        AddIndexConcurrently(
            "customer",
            models.Index(
                fields=["customer_id", "order"], condition=models.Q(customer_id__gt=""), name="orders_customer_by_id"
            ),
        ),
        AddIndexConcurrently(
            "line", models.Index(fields=["sku", "order"], condition=models.Q(sku__gt=""), name="orders_line_by_sku")
        ),
        AddIndexConcurrently(
            "order",
            models.Index(
                fields=["tenant", "channel", "id"], condition=models.Q(channel__gt=""), name="orders_order_by_channel"
            ),
        ),
        # The engine declares the history's model, so this one has no `Meta` to stand in.
        migrations.RunSQL(
            [
                "drop index concurrently if exists orders_history_by_time",
                """create index concurrently orders_history_by_time on orders_historicalorder
                   using brin (history_date) with (autosummarize = on)""",
            ],
            "drop index concurrently orders_history_by_time",
        ),
    ]
