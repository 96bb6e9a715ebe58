from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("orders", "0025_returns")]
    operations = [
        migrations.AlterField(
            "webhookattempt",
            "order",
            models.ForeignKey(
                "orders.order", models.DO_NOTHING, null=True, db_constraint=False, related_name="webhook_attempts"
            ),
        )
    ]
