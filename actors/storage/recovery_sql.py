"""Counts tries at an actor's next message, which is its first letter or else its oldest due timer."""

from actors.storage import records
from actors.storage.pipeline import Statement

_HERE = "actor = k.actor and tenant = k.tenant and key = k.key"
_NEXT = f"""next as (
    select k.*, l.ctid as letter, t.ctid as timer
    from (select k->>0 as actor, k->>1 as tenant, k->>2 as key from json_array_elements($1) k) k
    left join lateral (select ctid from actors_letter l where {_HERE} order by id limit 1) l on true
    left join lateral (select ctid from actors_timer t where {_HERE} and l.ctid is null
                       and due_at <= actors_now() order by due_at, timer limit 1) t on true)"""
# Gives each message's count as it is afterwards. $2 is 1 to count a try, 0 to read, and NULL to clear.
COUNT_TRIES = Statement(
    "count_tries",
    f"""with {_NEXT},
        letters as (
          update actors_letter set unfinished = coalesce(unfinished + $2::int, 0)
          where ctid = any(array(select letter from next)) returning actor, tenant, key, id, null as timer, unfinished),
        timers as (
          update actors_timer set unfinished = coalesce(unfinished + $2::int, 0)
          where ctid = any(array(select timer from next)) returning actor, tenant, key, 0, timer, unfinished)
        select json_agg(tried) from (table letters union all table timers) tried""",
    list[records.Tried],
)
