from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("actors", "0006_changes")]

    operations = [
        migrations.CreateModel(
            "ChildNumbers",
            [
                ("actor", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("key", models.TextField(db_collation="C")),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "actor", "tenant", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("last", models.JSONField()),
            ],
            options={"abstract": False, "default_permissions": ()},
        ),
        migrations.AddField("letter", "origin", models.JSONField(null=True)),
    ]
