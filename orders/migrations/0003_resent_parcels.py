from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0002_tables"),
    ]

    operations = [
        migrations.AddField(
            model_name="shipment",
            name="replaces",
            field=models.BigIntegerField(null=True),
        ),
    ]
