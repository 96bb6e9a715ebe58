from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("actors", "0003_storage")]

    operations = [
        migrations.AddField(model, "token", models.UUIDField(null=True)) for model in ("pendingevent", "feedevent")
    ]
