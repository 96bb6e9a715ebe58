from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True
    operations = [
        migrations.CreateModel(
            name="KnownKey",
            fields=[("digest", models.TextField(primary_key=True, serialize=False))],
            options={"default_permissions": ()},
        ),
    ]
