from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0027_handovers"),
    ]

    operations = [
        migrations.AddField(
            model_name="channel",
            name="asked_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="channel",
            name="poll_began_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="channel",
            name="poll_reached",
            field=models.DateTimeField(editable=False, null=True),
        ),
    ]
