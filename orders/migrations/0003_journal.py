import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import orders.models.parts


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0002_tables"),
    ]

    operations = [
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("version", models.BigIntegerField(editable=False)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "order_id", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orders.order",
                    ),
                ),
                ("number", models.IntegerField()),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("sale", "Sale"),
                            ("credit", "Credit"),
                            ("write_off", "Write-off"),
                            ("payment", "Payment"),
                            ("refund", "Refund"),
                            ("chargeback", "Chargeback"),
                        ]
                    ),
                ),
                ("amount", models.BigIntegerField()),
                ("tax", models.BigIntegerField(default=0)),
                ("tax_rate", models.TextField(null=True)),
                ("line", models.BigIntegerField(null=True)),
                ("shipping", models.BooleanField(default=False)),
                ("method", models.TextField(default="")),
                ("cause", models.IntegerField(null=True)),
                ("at", models.DateTimeField()),
                ("tenant", models.TextField(db_collation="C")),
                ("currency", models.TextField()),
                ("country", models.TextField()),
            ],
            options={
                "verbose_name_plural": "entries",
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="customer",
            name="billing_address",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="customer",
            name="customer_id",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="customer",
            name="locale",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="customer",
            name="metadata",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="customer",
            name="note",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="customer",
            name="shipping_method",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="customer",
            name="vat_id",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="historicalorder",
            name="advanced",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="historicalorder",
            name="apportioned",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="historicalorder",
            name="balance",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="historicalorder",
            name="country",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="historicalorder",
            name="entry_count",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="historicalorder",
            name="goodwill",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="historicalorder",
            name="prices_include_tax",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="historicalorder",
            name="shipping_discount",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="historicalorder",
            name="shipping_tax",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="historicalorder",
            name="shipping_tax_rate",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="historicalorder",
            name="token",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="hold",
            name="stage",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="line",
            name="credited_tax",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="line",
            name="external_id",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="line",
            name="metadata",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="line",
            name="tax_included",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="line",
            name="tax_rate",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="line",
            name="waived",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="order",
            name="advanced",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="order",
            name="apportioned",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="order",
            name="balance",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="order",
            name="country",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="order",
            name="entry_count",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="order",
            name="goodwill",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="order",
            name="prices_include_tax",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="order",
            name="shipping_discount",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="order",
            name="shipping_tax",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="order",
            name="shipping_tax_rate",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="order",
            name="token",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="payment",
            name="entry",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="refund",
            name="chargeback",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="refund",
            name="credit",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="refund",
            name="entry",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="refund",
            name="token",
            field=models.BigIntegerField(default=orders.models.parts.refund_token),
        ),
        migrations.AddField(
            model_name="refund",
            name="unexplained",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="historicalorder",
            name="payment_method",
            field=models.TextField(),
        ),
        migrations.AlterField(
            model_name="order",
            name="payment_method",
            field=models.TextField(),
        ),
        migrations.AlterField(
            model_name="paymentmethod",
            name="method",
            field=models.CharField(
                help_text="One of the built-in methods, or a new one such as paypal.",
                max_length=50,
                validators=[
                    django.core.validators.RegexValidator(
                        "\\A[a-z0-9][a-z0-9_-]*\\Z",
                        "It must be small letters, digits, - and _, such as paypal or gift_card.",
                    )
                ],
            ),
        ),
        migrations.AlterField(
            model_name="refund",
            name="status",
            field=models.TextField(
                choices=[
                    ("requested", "Requested"),
                    ("succeeded", "Succeeded"),
                    ("failed", "Failed"),
                    ("withdrawn", "Withdrawn"),
                    ("carried", "Carried"),
                    ("reversed", "Reversed"),
                ]
            ),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(
                condition=models.Q(("unexplained__gt", 0)), fields=["requested_at"], name="orders_refund_unexplained"
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["tenant", "at"], name="orders_entry_by_date"),
        ),
        migrations.RunSQL(
            [
                """create function orders_entry_refuse() returns trigger language plpgsql as $$
                   begin
                     raise check_violation using message = 'a journal entry is never changed or deleted';
                   end $$""",
                """create trigger orders_entry_stays before update or delete on orders_entry
                   for each row execute function orders_entry_refuse()""",
            ],
            "drop function orders_entry_refuse cascade",
        ),
    ]
