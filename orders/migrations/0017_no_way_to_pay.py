from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("orders", "0016_confirmations")]
    operations = [
        migrations.AddField("sentmail", "no_way_to_pay", models.BooleanField(db_default=False, default=False))
    ]
