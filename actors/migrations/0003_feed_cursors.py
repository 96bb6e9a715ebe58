from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("actors", "0002_tables"),
    ]

    operations = [
        migrations.CreateModel(
            name="FeedCursor",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "projection", "tenant", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("projection", models.TextField(db_collation="C")),
                ("tenant", models.TextField(db_collation="C")),
                ("position", models.BigIntegerField()),
                ("error", models.TextField(null=True)),
                ("attempts", models.IntegerField(db_default=0)),
                ("retry_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
