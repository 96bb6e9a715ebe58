"""Which orders have changed since a time, and from what time a poller must ask next to miss none.

A version gets its time when its order is locked, and can be seen only after the commit. So a poller that asked from the
time of its last poll would miss what was locked before that and committed afterwards.
"""

from datetime import datetime

from django.db.models import Q

from actors import Statement, query
from orders.models import Order
from orders.services import search

# No version is older than the transaction that writes it, so all before the oldest open one have been committed.
# `actors_now()` is the clock that versions go by, and tests can set it ahead of the server's.
_SETTLED_UNTIL = Statement(
    "settled_until",
    """select to_json(actors_now() - (statement_timestamp() - least(statement_timestamp(), min(xact_start))))
       from pg_stat_activity where datname = current_database() and backend_type = 'client backend'""",
    datetime,
)


def settled_until() -> datetime:
    """Every change with an earlier time is visible to a read that starts after this returns."""
    time: datetime = query(_SETTLED_UNTIL())
    return time


def changed_since(tenant: str, since: datetime) -> Q:
    """An index on `updated_at` would be rewritten by every command. The history only grows, and in the order of time,
    so its index (BRIN) need only know each block's first and last time, and costs a write next to nothing."""
    versions = Order.history.filter(tenant=tenant, history_date__gte=since).order_by()
    return search.listed_if_few(versions, Q(updated_at__gte=since))
