from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("actors", "0003_feed_cursors"),
    ]

    operations = [
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("actor", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "actor", "tenant", "key", "name", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.TextField(db_collation="C")),
                ("position", models.BigIntegerField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
    ]
