"""Statements that fill the event feed and follow it, and the rows that they give."""

from datetime import datetime

from msgspec import Struct

from actors.storage.pipeline import Statement
from actors.storage.records import Envelope
from actors.storage.sql import RANDOM_UUID, TRACED


class Published(Envelope):
    """What the feed knows about an event: whose it is, when it happened, and its place."""

    position: int
    actor_id: int
    version: int
    at: datetime


class Interest(Struct):
    """Which events a projection folds."""

    #: Those that it has a method for.
    names: list[str]
    #: Whether it has a method for all others.
    others: bool
    #: The actor types whose events count. If there are none, all do.
    sources: list[str]

    def claim_on(self, event: Envelope) -> int:
        """2 for a method of the event's own, 1 for the method for all others, and 0 for none."""
        if self.sources and event.actor not in self.sources:
            return 0
        return 2 if event.name in self.names else int(self.others)

    def filters_with(self, other: "Interest") -> tuple[list[str] | None, list[str] | None]:
        """The last two parameters of READ_FEED, to read what either of the two folds."""
        names = None if self.others or other.others else self.names + other.names
        return names, self.sources + other.sources if self.sources and other.sources else None


class Progress(Struct):
    """How far one projection has followed one tenant's feed."""

    projection: str
    tenant: str
    position: int
    #: The position of the tenant's newest event.
    head: int
    #: Why the event after `position` could not be folded.
    error: str | None
    attempts: int
    #: It has failed, and its next try is not due yet.
    resting: bool


ADD_EVENTS = Statement(
    "add_events",
    f"""insert into actors_pendingevent (actor, tenant, key, name, body, request_id, actor_id, version, at, token)
        select actor, tenant, key, name, body, request_id, actor_id, version, $2, {RANDOM_UUID}
        from rows from (json_to_recordset($1) as ({TRACED}, actor_id bigint, version bigint)) with ordinality e""",
)
ANY_PENDING = Statement("any_pending", "select 1 from actors_pendingevent order by id limit 1", int)
LOCK_FEED = Statement("lock_feed", "select pg_advisory_xact_lock(hashtextextended('actors.feed', 2))")
# Moves up to $1 committed events into the feed. It runs under LOCK_FEED.
#   taken: the oldest by id. An actor's events get their ids under its lock, so that is the order of its versions.
#   heads: the last position in each of their tenants' feeds.
#   placed: inserts them at the positions that follow.
SEQUENCE_EVENTS = Statement(
    "sequence_events",
    """with taken as (
         delete from actors_pendingevent
         where ctid = any(array(select ctid from actors_pendingevent order by id limit $1::int)) returning *),
       heads as materialized (
         select tenant, coalesce((
           select position from actors_feedevent f where f.tenant = t.tenant order by position desc limit 1), 0) as head
         from (select distinct tenant from taken) t),
       placed as (
         insert into actors_feedevent (
           tenant, position, event_id, actor, key, actor_id, version, name, body, at, request_id, token)
         select tenant, head + row_number() over (partition by tenant order by id),
                id, actor, key, actor_id, version, name, body, at, request_id, token
         from taken join heads using (tenant) returning 1)
       select count(*) from placed""",
    int,
)

# Each tenant's last position. GROUP BY would read every event, so it jumps from tenant to tenant through the index.
_HEADS = """with recursive heads as (
    (select tenant, position from actors_feedevent order by tenant desc, position desc limit 1)
    union all
    select next.* from heads, lateral (
      select tenant, position from actors_feedevent where tenant < heads.tenant
      order by tenant desc, position desc limit 1) next)"""
_CURSOR = "projection = $1 and tenant = $2"

# Where each of the projections $1 stands in each tenant's feed. With $2, only where it is behind.
PROGRESS = Statement(
    "progress",
    f"""{_HEADS}
        select json_agg(p order by projection, tenant) from (
          select name as projection, heads.tenant, coalesce(c.position, 0) as position, heads.position as head,
                 c.error, coalesce(c.attempts, 0) as attempts, coalesce(c.retry_at > actors_now(), false) as resting
          from heads cross join json_array_elements_text($1) name left join lateral (
            select * from actors_feedcursor where projection = name and tenant = heads.tenant limit 1) c on true) p
        where position < head or not $2::boolean""",
    list[Progress],
)
# Starts the projection $1 at the end of every feed, unless it has a cursor already. With no feed yet it would get none,
# and skip the first events next time. So it always gets one for the empty tenant.
SKIP_THE_PAST = Statement(
    "skip_the_past",
    f"""{_HEADS}
        insert into actors_feedcursor (projection, tenant, position)
        select $1::text, tenant, max(position) from (select * from heads union all select '', 0) h
        where not exists (select from actors_feedcursor where projection = $1::text) group by tenant
        on conflict do nothing""",
)
# The cursor of the projection $1 for the tenant $2 may have no row to lock yet, so its name is locked instead.
_NAME = "hashtextextended(json_build_array($1::text, $2::text)::text, 3)"
TRY_CURSOR = Statement("try_cursor", f"select to_json(pg_try_advisory_xact_lock({_NAME}))", bool)
LOCK_CURSOR = Statement("lock_cursor", f"select to_json(pg_advisory_xact_lock({_NAME}) is not null)", bool)
# A frozen process would hold that lock for ever. This has the server end its connection.
LIMIT_IDLING = Statement("limit_idling", "select set_config('idle_in_transaction_session_timeout', '60s', true)")
# Gives the cursor, and the last position and the number of the next $3 events, up to position $4. A restore leaves a
# gap in the positions, so the end of the batch cannot be found by adding $3 to the cursor.
NEXT_BATCH = Statement(
    "next_batch",
    f"""with cursor as (select coalesce((select position from actors_feedcursor where {_CURSOR}), 0) as start)
        select json_build_array((select start from cursor), max(position), count(*)) from (
          select position from actors_feedevent
          where tenant = $2 and position > (select start from cursor) and position <= $4
          order by position limit $3::int) batch""",
    tuple[int, int | None, int],
)
DEPLOYED_INTEREST = Statement(
    "deployed_interest", "select interest from actors_subscription where projection = $1", Interest
)
# The name of an event of the tenant $1 that is none of the names $2, and comes from one of the actor types $3.
FIRST_OTHER_EVENT = Statement(
    "first_other_event",
    """select to_json(name) from actors_feedevent
       where tenant = $1 and not $2::jsonb ? name and $3::jsonb ? actor limit 1""",
    str,
)
COUNT_EVENTS = Statement("count_events", "select count(*) from actors_feedevent where tenant = $1", int)
MOVE_CURSOR = Statement(
    "move_cursor",
    """insert into actors_feedcursor (projection, tenant, position) values ($1, $2, $3)
       on conflict (projection, tenant) do update
       set (position, error, attempts, retry_at) = (excluded.position, null, 0, null)""",
)
# Notes the error $4 at position $3, to be tried again in $5 seconds, unless another worker has moved on meanwhile.
STALL_CURSOR = Statement(
    "stall_cursor",
    """insert into actors_feedcursor as c (projection, tenant, position, error, attempts, retry_at)
       values ($1, $2, $3, $4, 1, actors_now() + $5::float8 * interval '1s')
       on conflict (projection, tenant) do update
       set (error, attempts, retry_at) = (excluded.error, c.attempts + 1, excluded.retry_at)
       where c.position = excluded.position""",
)
# The tenant $1's events after position $2 and up to $3. $4 and $5 limit them to these names and actor types.
READ_FEED = Statement(
    "read_feed",
    """select json_agg(e order by position) from (
         select actor, tenant, key, name, body, position, actor_id, version, at from actors_feedevent
         where tenant = $1 and position > $2 and position <= $3 and actor <> ''
           and ($4::jsonb is null or $4::jsonb ? name) and ($5::jsonb is null or $5::jsonb ? actor)) e""",
    list[Published],
)
