from django.db import migrations

# The planner takes a shop or channel that came after the last ANALYZE for empty, and so reads all of its orders to
# find one. By default, that lasts until a tenth of the table has changed.
_TABLES = "orders_order", "orders_channelorder"
_SHARE = "autovacuum_analyze_scale_factor"


class Migration(migrations.Migration):
    dependencies = [("orders", "0031_payment_first_method")]

    operations = [
        migrations.RunSQL(f"alter table {table} set ({_SHARE} = 0.005)", f"alter table {table} reset ({_SHARE})")
        for table in _TABLES
    ]
