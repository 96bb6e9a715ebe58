from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("orders", "0018_earlier_changes")]
    operations = [migrations.AddField("apikey", "scopes", models.JSONField(blank=True, db_default=["all"]))]
