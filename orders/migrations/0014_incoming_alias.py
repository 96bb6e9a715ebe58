from django.contrib.postgres.operations import AddIndexConcurrently
from django.db import migrations, models


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("orders", "0013_statements")]

    operations = [
        AddIndexConcurrently(
            "incomingmessage",
            models.Index(condition=models.Q(("alias__gt", "")), fields=["alias"], name="orders_incoming_alias"),
        ),
    ]
