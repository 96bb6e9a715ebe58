from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("actors", "0004_checkpoints"),
    ]

    operations = [
        migrations.CreateModel(
            name="DisabledState",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "actor_table", "state", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("actor_table", models.TextField(db_collation="C")),
                ("state", models.TextField(db_collation="C")),
                ("retiring", models.BooleanField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ProcessReport",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("machines", models.JSONField()),
                ("seen_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
