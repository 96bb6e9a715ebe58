"""Statements that prune and vacuum the engine's tables and measure them."""

from msgspec import Struct

from actors.storage.pipeline import Statement


def _prune(table: str) -> Statement:
    sql = f"""with gone as (
          delete from {table} where ctid = any(array(
            select ctid from {table} where created_at < actors_now() - $1::float8 * interval '1s'
            limit $2::int for update skip locked)) returning 1)
        select count(*) from gone"""
    return Statement(f"prune {table}", sql, int)


PRUNE_RECEIPTS, PRUNE_REPLIES = _prune("actors_receipt"), _prune("actors_reply")

VACUUM = {
    table: Statement(f"vacuum {table}", f"vacuum (skip_locked) {table}")
    for table in ("actors_letter", "actors_timer", "actors_outboxjob", "actors_pendingevent", "actors_reply")
}
# With the hundredth, a million future timers do not have their indexes read for every thousand that fire.
LITTERED = Statement(
    "littered",
    """select json_agg(name) from json_array_elements_text($1) name
       where pg_stat_get_dead_tuples(name::regclass) > 1000 + pg_stat_get_live_tuples(name::regclass) / 100""",
    list[str],
)

# In one order, so that two processes cannot deadlock.
ADD_COUNTS = Statement(
    "add_counts",
    """insert into actors_commandcount as c (actor, name, outcome, total)
       select n->0->>0, n->0->>1, n->0->>2, (n->>1)::bigint from json_array_elements($1) n order by 1, 2, 3
       on conflict (actor, name, outcome) do update set total = c.total + excluded.total""",
)


class Backlog(Struct):
    queue: str
    size: int
    #: Seconds that the oldest has waited, or for timers and jobs has been due.
    age: float


BACKLOGS = Statement(
    "backlogs",
    """select json_agg(b) from (
         select queue, size, coalesce(greatest(date_part('epoch', actors_now() - oldest), 0), 0) as age from (
           select 'mailboxes' as queue, count(*) as size, min(sent_at) as oldest from actors_letter
           union all select 'timers', count(*), min(due_at) from actors_timer where due_at <= actors_now()
           union all select 'jobs', count(*), min(run_at) from actors_outboxjob where run_at <= actors_now()
           union all select 'events', count(*), min(at) from actors_pendingevent) queues) b""",
    list[Backlog],
)
COUNT_RESTING_JOBS = Statement(
    "count_resting_jobs", "select count(*) from actors_outboxjob where run_at > actors_now()", int
)
#: For each projection, the seconds since the oldest event that it has yet to fold.
PROJECTION_DELAYS = Statement(
    "projection_delays",
    """select json_object_agg(projection, age) from (
         select projection, greatest(date_part('epoch', actors_now() - min((
           select at from actors_feedevent f where f.tenant = p.tenant and f.position > p.position
           order by f.position limit 1))), 0) as age
         from json_to_recordset($1) as p(projection text, tenant text, position bigint) group by 1) delays""",
    dict[str, float],
)
