from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("actors", "0006_unfinished_tries"),
    ]

    operations = [
        migrations.CreateModel(
            name="CommandCount",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "actor", "name", "outcome", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("actor", models.TextField(db_collation="C")),
                ("name", models.TextField(db_collation="C")),
                ("outcome", models.TextField(db_collation="C")),
                ("total", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="feedevent",
            name="request_id",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="letter",
            name="request_id",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="outboxjob",
            name="request_id",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="pendingevent",
            name="request_id",
            field=models.TextField(null=True),
        ),
    ]
