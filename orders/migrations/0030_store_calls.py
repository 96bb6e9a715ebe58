from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("orders", "0029_accepted_in_store")]

    operations = [
        migrations.CreateModel(
            "StoreCall",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("channel", models.ForeignKey("orders.channel", models.CASCADE, db_index=False, related_name="calls")),
                ("purpose", models.TextField(choices=[("test", "Test"), ("register", "Register"), ("count", "Count")])),
                ("started_at", models.DateTimeField()),
                ("worked", models.BooleanField(null=True)),
                ("said", models.TextField(blank=True)),
                ("since", models.DateTimeField(null=True)),
                ("count", models.IntegerField(null=True)),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("channel", "purpose"), name="orders_store_call_once")],
            },
        ),
    ]
