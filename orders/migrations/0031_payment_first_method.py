from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("orders", "0030_store_calls")]

    operations = [
        migrations.AddField("payment", "first_method", models.TextField(blank=True, db_default="", default="")),
    ]
