"""Statements that add, claim and finish jobs."""

from actors.storage import records
from actors.storage.pipeline import Statement
from actors.storage.sql import RANDOM_UUID, TRACED

ADD_JOBS = Statement(
    "add_jobs",
    f"""insert into actors_outboxjob (
          actor, tenant, key, name, body, request_id, version, destination, lease, reply_to,
          idempotency_key, stream, run_at)
        select actor, tenant, key, name, body, request_id, version, destination, lease, reply_to,
               coalesce(idempotency_key, {RANDOM_UUID}),
               hashtextextended(concat_ws(' ', actor, tenant, key, destination), 0), actors_now()
        from rows from (json_to_recordset($1) as (
          {TRACED}, version bigint, destination text, lease float8, reply_to jsonb, idempotency_key uuid)
        ) with ordinality j""",
)
DUE_DESTINATIONS = Statement(
    "due_destinations",
    """with recursive lanes as (
         (select destination, run_at from actors_outboxjob order by destination, run_at limit 1)
         union all
         select next.* from lanes, lateral (
           select destination, run_at from actors_outboxjob where destination > lanes.destination
           order by destination, run_at limit 1) next)
       select json_agg(destination) from lanes where run_at <= actors_now()""",
    list[str],
)
# A job whose lease ran out may be what killed its worker, so it is claimed alone. So is one with a
# single attempt left, which must not lose it to another's crash. $3 has each known job's attempts.
# A job that is both is claimed only if $4.
CLAIM_JOBS = Statement(
    "claim_jobs",
    """with due as materialized (
         select id, leased_until is not null or attempts + 1 >= ($3::jsonb ->> name)::int as alone
         from actors_outboxjob j
         where destination = $1 and run_at <= actors_now() and (leased_until is null or leased_until < actors_now())
           and $3::jsonb ? name and ($4::bool or leased_until is null or attempts + 1 <> ($3::jsonb ->> name)::int)
           and id = (select id from actors_outboxjob
                     where stream between j.stream and j.stream order by stream, id limit 1)
         order by run_at limit $2::int for update skip locked),
       claimed as (
         update actors_outboxjob set attempts = attempts + 1, leased_until = actors_now() + lease * interval '1s'
         where id = any(coalesce((select array[id] from due where alone limit 1), array(select id from due)))
         returning actor, tenant, key, name, body, version, destination, lease, reply_to, idempotency_key, id, attempts,
                   request_id)
       select json_agg(claimed) from claimed""",
    list[records.Job],
)
# The attempt is the fence: a worker that lost its lease finds another number there.
_OWNED = """id = any(array(select key::bigint from jsonb_each($1))) and leased_until is not null
    and attempts = ($1::jsonb ->> id::text)::int"""
FINISH_JOBS = Statement(
    "finish_jobs",
    f"with done as (delete from actors_outboxjob where {_OWNED} returning id) select json_agg(id) from done",
    set[int],
)
RELEASE_JOBS = Statement(
    "release_jobs", f"update actors_outboxjob set attempts = attempts - 1, leased_until = null where {_OWNED}"
)
# The rest of the stream moves back too, so that claims do not wade through it meanwhile.
RETRY_JOB = Statement(
    "retry_job",
    f"""with failed as (
          update actors_outboxjob
          set run_at = actors_now() + $2::float8 * interval '1s', leased_until = null, error = $3
          where {_OWNED} returning id, stream, run_at)
        update actors_outboxjob set run_at = (select run_at from failed)
        where stream = (select stream from failed) and id + 0 > (select id from failed)""",
)
