from django.contrib.postgres.operations import AddIndexConcurrently
from django.db import migrations, models
from django.db.models.functions import Collate, Replace, Reverse, Upper

_UNGROUPED = Replace("tracking_number", models.Value(" "), models.Value(""), output_field=models.TextField())


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("orders", "0009_upload_parts")]

    operations = [
        AddIndexConcurrently(
            "order", models.Index(fields=["tenant", "status", "created_at"], name="orders_order_by_status_date")
        ),
        AddIndexConcurrently(
            "shipment",
            models.Index(
                Collate(Reverse(Upper(_UNGROUPED)), "C"),
                condition=models.Q(tracking_number__gt=""),
                name="orders_shipment_ending",
            ),
        ),
    ]
