"""Moves a restored database's ids and feed positions past those that were given out after its backup.

The database cannot know how far they got. But each restore goes on from a number that the clock has reached, and
the clock runs faster than ids are used, so the next restore starts beyond them, whichever backup it loads.

This is plain SQL on what every release has had, since it runs before `migrate`.
"""

import random

import psycopg
from django.core.management import CommandError

from actors.declare.registry import hosted
from actors.feed import RESTORED
from actors.storage.actor_sql import CHILD_IDS
from actors.storage.feed_sql import LOCK_FEED

Database = psycopg.Connection[tuple[int, ...]]

#: Beyond it, the ids of an order's lines would not survive JavaScript's numbers.
LAST_ID = 2**53 // CHILD_IDS - 1
#: The most that lasts until 2080 below `LAST_ID`.
IDS_A_SECOND = 5
EVENTS_A_SECOND = 1_000_000
#: A burst of orders can outrun the clock for a while, so ids also leap past the highest that is known. The length
#: is random, so that two restores which start from the same id do not land on each other.
_LEAP = range(1_000_000, 10_000_000)

_SECONDS = "select extract(epoch from clock_timestamp() - timestamptz '2025-01-01 00:00Z')::float8"
_EVENT_IDS = "pg_get_serial_sequence('actors_pendingevent', 'id')"
_MOVE_IDS = """
    select setval(sequence, greatest(%(clock)s, greatest(nextval(sequence), %(above)s) + %(leap)s))
    from information_schema.columns,
         pg_get_serial_sequence(quote_ident(table_schema) || '.' || quote_ident(table_name), column_name) sequence
    where table_schema = current_schema and column_name = 'id' and data_type = 'bigint'
      and (table_name = any(%(actors)s) or starts_with(table_name, 'orders_'))"""
_MOVE_EVENT_IDS = f"select setval({_EVENT_IDS}, greatest(%(clock)s, nextval({_EVENT_IDS})))"
# The sequencer counts on from each feed's last event, so this one moves all later positions too.
_MARK_FEEDS = f"""
    insert into actors_feedevent (tenant, position, event_id, actor, key, actor_id, version, name, body, at)
    select tenant, greatest(%(clock)s, head + 1), nextval({_EVENT_IDS}), '', '', 0, 0, %(name)s,
           jsonb_build_object('after', head), actors_now()
    from (select tenant, max(position) as head
          from (select tenant, position from actors_feedevent union all select slug, 0 from orders_shop) feeds
          group by tenant) heads"""


def skip_ahead(database: Database, above: int = 0) -> int:
    """`above` is an order id that is known to have been given out. Returns the id after which orders go on."""
    actors = [actor_type.model._meta.db_table for actor_type in hosted.values()]
    with database.transaction():
        database.execute(LOCK_FEED.sql)
        ((seconds,),) = database.execute(_SECONDS)
        ids = {"clock": int(seconds * IDS_A_SECOND), "above": above, "leap": random.choice(_LEAP)}
        if max(ids["clock"], above + ids["leap"]) > LAST_ID - _LEAP.stop:
            raise CommandError(f"Order ids must stay below {LAST_ID:,}. Check --above, and the database's clock.")
        database.execute(_MOVE_IDS, ids | {"actors": actors})
        events = {"clock": int(seconds * EVENTS_A_SECOND), "name": RESTORED}
        database.execute(_MOVE_EVENT_IDS, events)
        database.execute(_MARK_FEEDS, events)
        ((last,),) = database.execute("select nextval(pg_get_serial_sequence('orders_order', 'id'))")
    return last
