from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("actors", "0005_rollout"),
    ]

    operations = [
        migrations.AddField(
            model_name="letter",
            name="unfinished",
            field=models.IntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="timer",
            name="unfinished",
            field=models.IntegerField(db_default=0),
        ),
    ]
