from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("orders", "0007_spellings")]

    operations = [
        migrations.AddField("provideraccount", "caught_up_at", models.DateTimeField(editable=False, null=True)),
    ]
