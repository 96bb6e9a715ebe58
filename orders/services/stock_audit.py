"""Checks that stock adds up at each location, and with the orders' lines."""

from actors.audit import Check

#: Rows that name no location have everything at the original one, whose number is 0.
_COUNTS = """
    select s.id, tenant, s.key, c.key::int as location,
           (c.value->>0)::bigint as on_hand, (c.value->>1)::bigint as reserved
    from orders_stock s,
         jsonb_each(coalesce(counts, jsonb_build_object('0', jsonb_build_array(s.on_hand, s.reserved)))) c"""
_LINES = """
    select l.*, o.tenant, l.sku collate "C" as key from orders_line l join orders_order o on o.id = l.order_id"""


def _stocks(fault: str, query: str) -> Check:
    return Check("orders.Stock", fault, query)


def _against_lines(fault: str, column: str) -> Check:
    return _stocks(
        fault,
        f"""select tenant, key from orders_stock s full join (
              select tenant, key, sum({column}) as by_lines from ({_LINES}) l where {column} <> 0 group by 1, 2
            ) lines using (tenant, key)
            where coalesce({column}, 0) <> coalesce(by_lines, 0)""",
    )


CHECKS = [
    _against_lines("`reserved` is not what the orders' lines have reserved", "reserved"),
    _against_lines("`awaited` is not what the orders' lines wait for", "awaited"),
    _stocks(
        "its figures are not the sums of its locations",
        f"""select tenant, key from orders_stock s join (
              select id, sum(on_hand) as there, sum(reserved) as held, sum(greatest(reserved - on_hand, 0)) as missing,
                     min(least(on_hand, reserved)) as lowest
              from ({_COUNTS}) c group by id) sums using (id)
            where (on_hand, reserved, short) <> (there, held, missing) or lowest < 0""",
    ),
    _stocks(
        "a location's `reserved` is not what the lines have reserved there",
        f"""select tenant, key from ({_COUNTS}) c full join (
              select tenant, l.key, r.key::int as location, sum(r.value::int) as by_lines
              from ({_LINES}) l, jsonb_each_text(coalesce(reserved_at, jsonb_build_object('0', reserved))) r
              where reserved > 0 or reserved_at is not null group by 1, 2, 3) lines using (tenant, key, location)
            group by tenant, key
            having bool_or(location <> 0) and bool_or(coalesce(reserved, 0) <> coalesce(by_lines, 0))""",
    ),
    _stocks(
        "it has units at a location that is closed or unknown",
        f"""select tenant, key from ({_COUNTS}) c
            left join orders_location l on l.shop_id = tenant and number = location
            where (on_hand, reserved) <> (0, 0) and coalesce(closed, location <> 0)""",
    ),
    _stocks(
        "more is reserved than is there, and no job is queued to mend that",
        """select tenant, key from orders_stock s where short > 0 and not exists (
             select from actors_outboxjob j where j.tenant = s.tenant and name = 'allocate_stock'
               and jsonb_exists(j.body::jsonb->'skus', s.key))""",
    ),
    Check(
        "orders.Order",
        "it waits for units that it does not lack, or is not on hold for them",
        """select tenant, key from orders_order o join orders_line l on l.order_id = o.id
           where awaited <> 0 and (awaited > quantity - shipped - cancelled - reserved or not exists (
             select from orders_hold h where h.order_id = o.id and kind = 'stock' and released_at is null))""",
    ),
]
