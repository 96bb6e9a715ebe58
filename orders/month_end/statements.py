"""Month end's SQL. A filter whose parameter is null lets everything through."""

_IN_PERIOD = "e.tenant = %(shop)s and e.at >= %(start)s and e.at < %(end)s"

#: Each entry, with the words by which people know its order and line.
ENTRIES = f"""
    select e.at, o.key, e.number, e.kind, e.amount, e.tax, coalesce(e.tax_rate, ''), e.currency, e.country,
           e.method, coalesce(l.sku, ''), e.shipping, e.cause
    from orders_entry e
    join orders_order o on o.id = e.order_id
    left join orders_line l on l.id = e.line
    where {_IN_PERIOD}
    order by e.at, e.order_id, e.number"""

SUMS = f"""
    select currency, kind, country, coalesce(tax_rate, ''), method, sum(amount), sum(tax)
    from orders_entry e where {_IN_PERIOD}
    group by currency, kind, country, tax_rate, method"""

# The orders that had a balance at a moment: today's, less the entries since. So the settled past is never read.
# The second part repeats the condition of the index `orders_order_unsettled`.
_OPEN_THEN = """
    select id from (
      select id, balance from orders_order where tenant = %(shop)s and status = any(%(waiting)s)
      union all
      select id, balance from orders_order
      where tenant = %(shop)s and status = any(%(past_waiting)s) and (sign(balance) = 1 or sign(balance) = -1)
      union all
      select order_id, -amount from orders_entry where tenant = %(shop)s and at >= %(moment)s) steps
    group by id having sum(balance) <> 0"""

# Each order whose entries before a moment do not add up to nothing. What is due is as old as the order. What is
# owed is as old as the last time that money came in or came back, as it does when a refund fails.
_BALANCES = f"""
    select order_id, currency, sum(amount) as amount,
           case when sum(amount) > 0 then 'due' else 'owed' end as side,
           width_bucket(
             coalesce(case when sum(amount) < 0 then max(at) filter (where amount < 0 and kind = any(%(cash)s)) end,
                      min(at)),
             %(age_limits)s::timestamptz[]) as age
    from orders_entry where order_id = any(array({_OPEN_THEN})) and at < %(moment)s
    group by order_id, currency having sum(amount) <> 0"""

OPENING_BALANCES = f"""
    select currency, sum(amount) from orders_entry where order_id = any(array({_OPEN_THEN})) and at < %(moment)s
    group by currency having sum(amount) <> 0"""

BALANCES_BY_AGE = f"select currency, side, age, sum(amount) from ({_BALANCES}) balances group by currency, side, age"


def _page_of(shares: str) -> str:
    """Some of the orders. Each row also has the count and the sums of them all, so that one pass gives both."""
    return f"""
        select order_id, amount, tax, count(*) over (), sum(amount) over (), sum(tax) over ()
        from ({shares}) shares order by order_id limit %(limit)s offset %(offset)s"""


SHARES_OF_SUM = _page_of(f"""
    select order_id, sum(amount) as amount, sum(tax) as tax from orders_entry e
    where {_IN_PERIOD} and currency = %(currency)s and kind = any(%(parts)s)
      and country = coalesce(%(country)s, country) and method = coalesce(%(method)s, method)
      and coalesce(tax_rate, '') = coalesce(%(tax_rate)s, tax_rate, '')
    group by order_id having sum(amount) <> 0 or sum(tax) <> 0""")

SHARES_OF_BALANCE = _page_of(f"""
    select order_id, amount, 0 as tax from ({_BALANCES}) balances
    where currency = %(currency)s and side = any(%(parts)s) and age = coalesce(%(age)s, age)""")
