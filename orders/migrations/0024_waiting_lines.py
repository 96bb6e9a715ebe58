"""Notes on each line and stock what the orders that are on hold for stock still need."""

from django.contrib.postgres.operations import AddIndexConcurrently
from django.db import migrations, models

_WAITING = """
    with lacking as (
      update orders_line l set awaited = quantity - shipped - cancelled - l.reserved
      from orders_order o, orders_stock s
      where o.id in (select order_id from orders_hold where kind = 'stock' and released_at is null)
        and l.order_id = o.id and s.tenant = o.tenant and s.key = l.sku and requires_shipping
      returning s.id, l.awaited),
    stocks as (
      update orders_stock s set awaited = units from (select id, sum(awaited) as units from lacking group by id) sums
      where s.id = sums.id returning s.id, s.version, s.awaited)
    update orders_historicalstock h set awaited = s.awaited from stocks s where h.id = s.id and h.version = s.version"""


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("orders", "0023_locations")]

    operations = [
        migrations.RunSQL(_WAITING, migrations.RunSQL.noop),
        AddIndexConcurrently(
            "line", models.Index(fields=["sku"], condition=models.Q(awaited__gt=0), name="orders_line_waiting")
        ),
    ]
