import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import actors.rollout.fields
import orders.channel_registry
import orders.models.channels
import orders.secrets


class Migration(migrations.Migration):
    dependencies = [
        ("actors", "0007_origins_and_child_numbers"),
        ("orders", "0020_rules"),
    ]

    operations = [
        actors.rollout.fields.PauseWrites(
            model_names=["order", "historicalorder"],
        ),
        actors.rollout.fields.AddActorField(
            model_name="order",
            name="channel",
            field=models.TextField(db_default="", default=""),
            history_field=models.TextField(db_default="", default=""),
        ),
        migrations.AlterField(
            model_name="hold",
            name="kind",
            field=models.TextField(
                choices=[
                    ("manual", "Manual"),
                    ("stock", "Stock"),
                    ("balance", "Balance"),
                    ("refunded", "Refunded"),
                    ("erased", "Erased"),
                    ("dispute", "Dispute"),
                    ("rule", "Rule"),
                    ("conflict", "Conflict"),
                ]
            ),
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        max_length=50,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9][a-z0-9_-]*\\Z", "It must be small letters, digits, - and _, such as web."
                            )
                        ],
                    ),
                ),
                ("kind", models.CharField(choices=orders.channel_registry.choices, max_length=50)),
                (
                    "url",
                    models.CharField(
                        max_length=500,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\Ahttps?://[^\\s/@?#]+(/[^\\s?#]*)?\\Z", "It must be an http or https address."
                            )
                        ],
                        verbose_name="address",
                    ),
                ),
                ("webhook_secret", orders.secrets.SecretField(default=orders.models.channels.new_webhook_secret)),
                ("settings", models.JSONField(blank=True, default=dict)),
                ("secret_settings", orders.secrets.SecretField(blank=True, verbose_name="keys")),
                ("enabled", models.BooleanField(default=True, help_text="While it is off, reads and writes wait.")),
                (
                    "store_mails",
                    models.BooleanField(
                        default=True,
                        help_text="If not, Orderkeep mails them about what is done here.",
                        verbose_name="the store mails customers",
                    ),
                ),
                (
                    "sync_stock",
                    models.BooleanField(
                        default=False,
                        help_text="It overwrites the store's count of each tracked SKU.",
                        verbose_name="send stock to the store",
                    ),
                ),
                ("connected_at", models.DateTimeField(default=orders.models.channels.this_second, editable=False)),
                ("takes_from", models.DateTimeField(default=orders.models.channels.this_second, editable=False)),
                ("older_expected", models.IntegerField(default=0, editable=False)),
                ("polled_until", models.DateTimeField(default=orders.models.channels.this_second, editable=False)),
                ("poll_cursor", models.TextField(blank=True, editable=False)),
                ("polled_at", models.DateTimeField(editable=False, null=True)),
                ("webhook_at", models.DateTimeField(editable=False, null=True)),
                ("error", models.TextField(blank=True, editable=False)),
                ("paused_until", models.DateTimeField(editable=False, null=True)),
                ("memory", orders.secrets.SecretField(blank=True, editable=False)),
                (
                    "shop",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="channels",
                        to="orders.shop",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ChannelOrder",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("store_id", models.TextField()),
                ("number", models.TextField(blank=True)),
                ("placed_at", models.DateTimeField(null=True)),
                ("updated_at", models.DateTimeField(null=True)),
                ("first_read_at", models.DateTimeField(null=True)),
                ("read_at", models.DateTimeField(null=True)),
                ("seen", models.JSONField(default=dict)),
                ("problem", models.TextField(blank=True)),
                ("conflicts", models.JSONField(default=list)),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="orders",
                        to="orders.channel",
                    ),
                ),
                (
                    "order",
                    models.OneToOneField(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="in_store",
                        to="orders.order",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ChannelStock",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sku", models.TextField(db_collation="C")),
                ("version", models.BigIntegerField()),
                ("checked_at", models.DateTimeField()),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orders.channel",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddConstraint(
            model_name="channel",
            constraint=models.UniqueConstraint(fields=("shop", "name"), name="orders_channel_once"),
        ),
        migrations.AddIndex(
            model_name="channelorder",
            index=models.Index(
                condition=models.Q(("problem__gt", "")), fields=["channel", "id"], name="orders_store_problem"
            ),
        ),
        migrations.AddConstraint(
            model_name="channelorder",
            constraint=models.UniqueConstraint(fields=("channel", "store_id"), name="orders_store_order_once"),
        ),
        migrations.AddConstraint(
            model_name="channelstock",
            constraint=models.UniqueConstraint(fields=("channel", "sku"), name="orders_store_stock_once"),
        ),
    ]
