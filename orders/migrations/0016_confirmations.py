from django.db import migrations, models

import orders.models.shop

# An event is pending until a worker gives it a place in the feed, and the workers may have been stopped first.
LINK_EARLIER_REORDERS = """
insert into orders_reordering (tenant, original, successor, version)
select tenant, key, body->>'reference', version from actors_feedevent where name = 'order.reordered'
union all
select tenant, key, body->>'reference', version from actors_pendingevent where name = 'order.reordered'
on conflict do nothing"""


class Migration(migrations.Migration):
    dependencies = [
        ("actors", "0002_tables"),
        ("orders", "0015_saved_mappings"),
    ]

    operations = [
        migrations.CreateModel(
            name="Reordering",
            fields=[
                ("version", models.BigIntegerField(editable=False)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant", "successor", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("tenant", models.TextField(db_collation="C")),
                ("successor", models.TextField(db_collation="C")),
                ("original", models.TextField(db_collation="C")),
            ],
            options={
                "default_permissions": (),
                "indexes": [models.Index(fields=["tenant", "original"], name="orders_reordering_original")],
            },
        ),
        # It reads the whole feed, so it comes before the steps that lock tables which are in use.
        migrations.RunSQL(LINK_EARLIER_REORDERS, migrations.RunSQL.noop),
        migrations.AddField(
            model_name="bulkchunk",
            name="forecasts",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="bulkrun",
            name="confirmed",
            field=models.BooleanField(db_default=True, default=True),
        ),
        migrations.AddField(
            model_name="bulkrun",
            name="forecast",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="bulkrun",
            name="rehearsed",
            field=models.IntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="refund",
            name="wait",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="shop",
            name="second_person_above",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="Such as EUR 500, USD 550. It counts all refunds of one order. In a currency that is left out, every refund then needs a second person. Leave it empty for none.",
                max_length=500,
                validators=[orders.models.shop.validate_amounts],
                verbose_name="second person for refunds above",
            ),
        ),
    ]
