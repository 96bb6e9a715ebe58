"""Checks that each order's money, quantities and stock add up. It reads the rows afresh, and trusts no rule."""

from collections.abc import Iterator
from itertools import chain

from actors.audit import Check, engine_checks, findings
from orders.services import stock_audit

_COUNTS = "status not in ('failed', 'withdrawn', 'reversed')"


def _orders(fault: str, condition: str, children: str = "", **sums: str) -> Check:
    """`sums` are aggregates over one kind of child, which are 0 for an order that has none."""
    if not children:
        return Check("orders.Order", fault, f"select tenant, key from orders_order o where {condition}")
    totals = ", ".join(f"{aggregate} as {name}" for name, aggregate in sums.items())
    zeros = ", ".join(f"coalesce(c.{name}, 0) as {name}" for name in sums)
    joined = f"""select o.*, {zeros} from orders_order o
                 left join (select order_id, {totals} from {children} group by order_id) c on c.order_id = o.id"""
    return Check("orders.Order", fault, f"select tenant, key from ({joined}) o where {condition}")


def _with_any(fault: str, rows: str) -> Check:
    return _orders(fault, f"id in (select order_id from ({rows}) broken)")


#: Each line and the shipping as the order's own rows have them: what it was sold for, and what is credited of that.
_PARTS = """
    select order_id, id as line, quantity * unit_price - discount + tax * (not tax_included)::int as amount, tax,
           tax_rate::numeric as rate, credited, credited_tax
    from orders_line
    union all
    select id, 0, amount, shipping_tax, shipping_tax_rate::numeric, amount * shipping_credited::int,
           shipping_tax * shipping_credited::int
    from orders_order, lateral (
      select shipping - shipping_discount + shipping_tax * (not prices_include_tax)::int as amount) shipping"""

#: Each line of each return.
_RETURNED = """
    select r.order_id, r.id, r.status, l.id as line, awaited, received, settled
    from orders_return r, jsonb_to_recordset(r.lines) as l(id bigint, awaited int, received int, settled int)"""

#: Each credit of a statement. It is booked only as far as an order of its shop really has that payment.
_CREDITS = """
    select c.*, case when status = 'open' then greatest(amount - booked - dismissed, 0) else 0 end as waiting from (
      select c.id, c.shop_id, c.reference, c.currency, c.amount, c.status,
             coalesce(sum(s.amount) filter (where o.id is not null), 0) as booked,
             coalesce(sum(s.amount) filter (where s.kind = 'dismissed'), 0) as dismissed
      from orders_unmatchedpayment c
      left join orders_share s on s.credit_id = c.id and s.undone_at is null
      left join orders_payment p on p.id = s.payment_id and not p.voided and (s.kind <> 'booked' or p.amount = s.amount)
      left join orders_order o on o.id = p.order_id and o.tenant = c.shop_id and o.currency = c.currency
      group by c.id) c"""


def _of_kind(*kinds: str, column: str = "amount") -> str:
    return f"coalesce(sum({column}) filter (where kind in ({', '.join(map(repr, kinds))})), 0)"


CHECKS = [
    _orders(
        "its total is not its lines plus shipping and tax, less the discount",
        """total <> goods + shipping + tax * (not prices_include_tax)::int - discount
           or tax <> taxes + shipping_tax or discount <> discounts + shipping_discount""",
        "orders_line",
        goods="sum(quantity * unit_price)",
        taxes="sum(tax)",
        discounts="sum(discount)",
    ),
    _orders(
        "its figures are not the sums of its journal",
        """(total, written_off, paid, refunded, balance, entry_count, entry_count)
           <> (sales, -write_offs, -payments, refunds, everything, entries, last_entry)""",
        "orders_entry",
        sales=_of_kind("sale"),
        write_offs=_of_kind("write_off"),
        payments=_of_kind("payment"),
        refunds=_of_kind("refund", "chargeback"),
        everything="sum(amount)",
        entries="count(*)",
        last_entry="max(number)",
    ),
    _with_any(
        "its journal does not have what a line or the shipping was sold for and credited",
        f"""select order_id from (
              select order_id, line, rate, amount, tax, -credited as credited, -credited_tax as credited_tax
              from ({_PARTS}) parts
              union all
              select order_id, coalesce(line, 0), tax_rate::numeric, -{_of_kind("sale")},
                     -{_of_kind("sale", column="tax")}, -{_of_kind("credit")}, -{_of_kind("credit", column="tax")}
              from orders_entry where line is not null or shipping group by 1, 2, 3) differences
            group by order_id, line, rate
            having (sum(amount), sum(tax), sum(credited), sum(credited_tax)) <> (0, 0, 0, 0)""",
    ),
    _with_any(
        "a line's credit is not the value of its refunded units",
        # Each unit may be off by one through rounding. Units of an edited line may have had another value.
        # A line is below 0 if an import by release 0.1.0 gave it a discount beyond its price.
        """select l.order_id from orders_line l join orders_order o on o.id = l.order_id,
             lateral (select quantity * unit_price - l.discount + l.tax * (not tax_included)::int as amount) line
           where credited not between least(amount, 0) and amount
             or l.refunded = quantity and amount not in (credited, credited - waived)
             or ordered is null and status <> 'CANCELLED' and quantity > 0 and amount >= 0
               and abs(credited - waived - amount::numeric * l.refunded / quantity) > l.refunded""",
    ),
    _orders(
        "its price is not what the customer keeps, less goodwill and write-offs",
        "balance + paid - refunded <> greatest(charged - goodwill - advanced, 0) - written_off",
        f"({_PARTS}) parts",
        charged="sum(amount - credited)",
    ),
    _with_any(
        "more has been credited at a tax rate than was charged at it",
        """select order_id from orders_entry where kind in ('sale', 'credit')
           group by order_id, country, tax_rate having sum(tax) < 0 or sum(amount) < 0""",
    ),
    _orders(
        "`paid` is not the sum of its payments",
        "paid <> booked",
        "orders_payment",
        booked="sum(amount) filter (where not voided)",
    ),
    _orders(
        "`refunded` is not the sum of its refunds",
        "refunded <> given_back",
        "orders_refund",
        given_back=f"sum(amount) filter (where {_COUNTS})",
    ),
    _orders(
        "it keeps money that is not due, and no refund has failed",
        # A store may cancel or edit an order and refund nothing, which leaves the money to staff.
        "-balance > failed and channel = ''",
        "orders_refund",
        failed="sum(amount) filter (where status in ('failed', 'reversed'))",
    ),
    _with_any(
        "a payment has been refunded by more than its amount",
        f"""select r.order_id from orders_refund r left join orders_payment p on p.id = r.payment and not p.voided
            where {_COUNTS} group by r.order_id, r.payment having sum(r.amount) > coalesce(max(p.amount), 0)""",
    ),
    _with_any(
        "a line's shipped units are not those in its parcels",
        """select coalesce(l.order_id, sent.order_id) as order_id from orders_line l full join (
             select order_id, line::bigint as id, sum(quantity::int) as quantity
             from orders_shipment, jsonb_each_text(units) as u(line, quantity) where replaces is null group by 1, 2
           ) sent using (id)
           where coalesce(l.shipped, 0) <> coalesce(sent.quantity, 0)""",
    ),
    _orders(
        "its state does not fit its lines",
        """status in ('SHIPPED', 'DELIVERED', 'RETURNED') and to_ship > 0
           or status in ('NEW', 'CANCELLED') and reserved > 0
           or status = 'RETURNED' and out > 0""",
        "orders_line",
        to_ship="sum(quantity - shipped - cancelled) filter (where requires_shipping)",
        reserved="sum(reserved)",
        out="sum(shipped - returned - lost)",
    ),
    _with_any(
        "a return's status does not fit its units",
        f"""select order_id from ({_RETURNED}) r group by order_id, id, status
            having (sum(awaited) > 0) <> (status in ('requested', 'approved'))
              or status = 'received' and not bool_or(received > settled)
              or status in ('refunded', 'replaced') and bool_or(received > settled)""",
    ),
    _with_any(
        "its open returns have more units than were sent and are still charged for",
        f"""select r.order_id from ({_RETURNED}) r left join orders_line l on l.id = r.line
            where status in ('requested', 'approved', 'received') group by r.order_id, l.id
            having l.id is null or sum(r.awaited) > shipped - returned - lost
              or sum(greatest(received + r.awaited - settled, 0)) > greatest(shipped + cancelled - refunded, 0)""",
    ),
    _orders(
        "the money that it has carried over is not what its new orders got",
        # An import may have only one of two linked orders, and release 0.1.0 kept no lasting link to a reorder.
        # A voided share went back with its payment, or was struck off alone where that could not be traced.
        """id in (select order_id from orders_refund where status = 'carried') and status <> 'CANCELLED'
           and not exists (select from orders_historicalorder h where h.id = o.id and history_command = 'import')
           and (select sum(amount) from orders_refund where order_id = o.id and status = 'carried') not in (
             select unnest(array[coalesce(sum(p.amount), 0), coalesce(sum(p.amount) filter (where not p.voided), 0)])
             from orders_reordering link
             join orders_order new on new.tenant = link.tenant and new.key = link.successor
             join orders_payment p on p.order_id = new.id and p.method = 'carried'
             where link.tenant = o.tenant and link.original = o.key)""",
    ),
    _with_any(
        "a warehouse has units that are not to ship",
        """select h.order_id from orders_handover h join orders_order o on o.id = h.order_id
           cross join jsonb_each_text(h.units) as u(line, quantity) left join orders_line l on l.id = u.line::bigint
           where h.status in ('sent', 'recalled') group by h.order_id, o.status, u.line
           having o.status in ('NEW', 'AWAITING_PAYMENT', 'CANCELLED')
             or sum(u.quantity::int) > coalesce(max(l.quantity - l.shipped - l.cancelled), 0)""",
    ),
    _with_any(
        "a request waits for no warehouse",
        "select order_id from orders_handover where command > '' group by 1 having bool_and(status <> 'recalled')",
    ),
    _orders("it is cancelled, and still has a price", "status = 'CANCELLED' and balance + paid - refunded <> 0"),
    _orders(
        "it has finished with a parcel still on its way",
        """status in ('DELIVERED', 'RETURNED')
           and id in (select order_id from orders_shipment where status in ('shipped', 'trouble'))""",
    ),
    _orders(
        "it has a deadline that nothing will enforce",
        """deadline_at is not null and (status <> 'AWAITING_PAYMENT' or not exists (
             select from actors_timer t
             where t.actor = 'orders.Order' and t.tenant = o.tenant and t.key = o.key and t.timer = 'deadline'))""",
    ),
    _orders(
        "it is not tied to one order of its channel's store",
        """channel <> coalesce((select c.name from orders_channelorder l join orders_channel c on c.id = l.channel_id
                                where l.order_id = o.id and c.shop_id = o.tenant), '')""",
    ),
    _orders(
        "its store asks for the payment, and so do we",
        "channel <> '' and (deadline_at is not null or payment_url is not null)",
    ),
    _with_any(
        "it has a refund for a store, and no store",
        """select order_id from orders_refund r join orders_order o on o.id = order_id
           where provider = 'store' and r.status = 'requested' and '' = channel""",
    ),
    _orders("it does not have exactly one customer", "customers <> 1", "orders_customer", customers="count(*)"),
    *stock_audit.CHECKS,
    Check(
        "The statement",
        "what is booked, waiting and dismissed of it does not add up to its credits",
        f"""select s.shop_id as tenant, s.name || ' (' || s.id || ')' as key from orders_loadedstatement s join (
              select id, currency, sum(amount) as missing from (
                select id, key as currency, value::numeric as amount
                from orders_loadedstatement, jsonb_each_text(totals)
                union all
                select statement_id, currency, -(booked + waiting + dismissed)
                from orders_statementcredit join ({_CREDITS}) c on c.id = credit_id) amounts
              group by 1, 2) sums using (id)
            where missing < 0 or missing > 0 and whole""",
    ),
    Check(
        "The credit",
        "what is booked, waiting and dismissed of it does not add up to its amount",
        f"""select shop_id as tenant, reference as key from ({_CREDITS}) c
            where booked + waiting + dismissed <> amount or status = 'open' and waiting = 0""",
    ),
    _with_any(
        "statements account for more than one of its payments",
        """select p.order_id from orders_share s join orders_payment p on p.id = s.payment_id
           where undone_at is null group by p.id having sum(s.amount) > p.amount""",
    ),
]


def audit() -> Iterator[str]:
    """One line for each row and rule that it breaks. It is safe beside live traffic."""
    return findings(chain(engine_checks(), CHECKS))
