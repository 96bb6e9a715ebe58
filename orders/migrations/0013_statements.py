import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

# A table cannot be altered while checks of its foreign keys are pending.
_CHECK_NOW = "set constraints all immediate"
_CARRY_OVER = """
    insert into orders_share (credit_id, kind, amount, order_id, payment_id, note, "by", at, undone_at, undone_by)
    select id, 'dismissed', amount, null, null, note, resolved_by, coalesce(resolved_at, created_at), null, ''
    from orders_unmatchedpayment where status = 'dismissed'
    union all (
      select distinct on (p.id) c.id, 'booked', c.amount, p.order_id, p.id, '', resolved_by,
             coalesce(resolved_at, created_at), case when p.voided then now() end, ''
      from orders_unmatchedpayment c join orders_payment p using (order_id, reference, amount)
      where status = 'assigned' order by p.id, c.id)"""
_REOPEN = """update orders_unmatchedpayment c set status = 'open'
             where status = 'assigned'
               and not exists (select from orders_share where credit_id = c.id and undone_at is null)"""
_CARRY_BACK = """update orders_unmatchedpayment c
                 set order_id = s.order_id, note = s.note, resolved_by = s."by", resolved_at = s.at
                 from orders_share s where s.credit_id = c.id and s.undone_at is null"""
_PUT_BACK = """
    create function orders_put_credits_back() returns trigger language plpgsql as $$
    begin
      with undone as (
        update orders_share set undone_at = now() where payment_id = new.id and undone_at is null returning credit_id)
      update orders_unmatchedpayment set status = 'open' where id in (select credit_id from undone);
      return null;
    end $$"""
_ON_VOID = """create trigger orders_payment_voided after update of voided on orders_payment
              for each row when (new.voided and not old.voided) execute function orders_put_credits_back()"""


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0012_sign_in"),
    ]

    operations = [
        migrations.CreateModel(
            name="LoadedStatement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.TextField(db_collation="C")),
                ("name", models.TextField(blank=True)),
                ("format", models.TextField()),
                ("totals", models.JSONField()),
                ("whole", models.BooleanField(default=False)),
                ("by", models.TextField(blank=True)),
                ("loaded_at", models.DateTimeField(auto_now_add=True)),
                (
                    "shop",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orders.shop"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Share",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.TextField(
                        choices=[("booked", "Booked"), ("recorded", "Recorded"), ("dismissed", "Dismissed")]
                    ),
                ),
                ("amount", models.BigIntegerField()),
                ("note", models.TextField(blank=True)),
                ("by", models.TextField(blank=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("undone_at", models.DateTimeField(null=True)),
                ("undone_by", models.TextField(blank=True)),
                (
                    "credit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="shares", to="orders.unmatchedpayment"
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orders.order",
                    ),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orders.payment",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="StatementCredit",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "statement", "credit", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "credit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="listings",
                        to="orders.unmatchedpayment",
                    ),
                ),
                (
                    "statement",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rows",
                        to="orders.loadedstatement",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AlterField(
            model_name="unmatchedpayment",
            name="status",
            field=models.TextField(
                choices=[("open", "Waiting"), ("assigned", "Booked"), ("dismissed", "Dismissed")], default="open"
            ),
        ),
        migrations.AddConstraint(
            model_name="loadedstatement",
            constraint=models.UniqueConstraint(fields=("shop", "digest"), name="orders_statement_once"),
        ),
        migrations.AddConstraint(
            model_name="share",
            constraint=models.CheckConstraint(condition=models.Q(("amount__gt", 0)), name="orders_share_positive"),
        ),
        migrations.RunSQL([_CHECK_NOW, _CARRY_OVER, _REOPEN], [_CHECK_NOW, _CARRY_BACK]),
        *(
            migrations.RemoveField(model_name="unmatchedpayment", name=name)
            for name in ("note", "order", "resolved_at", "resolved_by")
        ),
        migrations.RunSQL([_PUT_BACK, _ON_VOID], "drop function orders_put_credits_back cascade"),
    ]
