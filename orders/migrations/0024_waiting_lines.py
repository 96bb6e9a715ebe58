"""Notes on each line and stock what the orders that are on hold for stock still need, and has others reserve."""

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

# Release 0.1.0 reserved nothing for an order that was imported, or paid before its SKU was tracked. New orders would
# be given those units, so each SKU of such an order gets the job that follows a first count today.
_UNRESERVED = """
    insert into actors_outboxjob (
      actor, tenant, key, name, body, version, destination, lease, idempotency_key, stream, run_at)
    select distinct on (s.id)
           'orders.Stock', s.tenant, s.key, 'reserve_new_stock', jsonb_build_object('sku', s.key), s.version,
           'reserve_new_stock', 60, gen_random_uuid(),
           hashtextextended(concat_ws(' ', 'orders.Stock', s.tenant, s.key, 'reserve_new_stock'), 0), actors_now()
    from orders_order o join orders_line l on l.order_id = o.id
    join orders_stock s on s.tenant = o.tenant and s.key = l.sku
    where o.status in ('ACCEPTED', 'PAID') and l.requires_shipping
      and l.quantity > l.shipped + l.cancelled + l.reserved + l.awaited"""


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("orders", "0023_locations")]

    operations = [
        migrations.RunSQL([_WAITING, _UNRESERVED], migrations.RunSQL.noop),
        AddIndexConcurrently(
            "line", models.Index(fields=["sku"], condition=models.Q(awaited__gt=0), name="orders_line_waiting")
        ),
    ]
