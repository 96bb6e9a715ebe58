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
# Nobody is running the job `j`, and no older job of its stream is left.
_CLAIMABLE = """run_at <= actors_now() and (leased_until is null or leased_until < actors_now())
    and id = (select id from actors_outboxjob where stream between j.stream and j.stream order by stream, id limit 1)"""
# Steps from lane to lane through the index, so that a long backlog in one costs nothing here.
# $1 has the names of the jobs that this process knows.
DUE_LANES = Statement(
    "due_lanes",
    f"""with recursive lanes as (
          (select destination, tenant from actors_outboxjob order by destination, tenant limit 1)
          union all
          select next.* from lanes, lateral (
            select destination, tenant from actors_outboxjob
            where (destination, tenant) > (lanes.destination, lanes.tenant) order by destination, tenant limit 1) next)
        select json_agg(json_build_array(tenant, destination, name)) from lanes, lateral (
          select name from actors_outboxjob j
          where destination = lanes.destination and tenant = lanes.tenant and $1::jsonb ? name and {_CLAIMABLE}
          order by run_at limit 1) first""",
    list[tuple[str, str, str]],
)
# Leases up to $3 jobs of the tenant $1 for the destination $2. $4 has the most attempts of each known kind of job.
# Two kinds of job are claimed alone. One whose lease ran out may be what killed its worker, and would take the
# others down with it. One on its last attempt must not lose that to another's crash. A job that is both is claimed
# only with $5, which says that this process is running no other such job.
CLAIM_JOBS = Statement(
    "claim_jobs",
    f"""with due as materialized (
         select id, leased_until is not null or attempts + 1 >= ($4::jsonb ->> name)::int as alone
         from actors_outboxjob j
         where tenant = $1 and destination = $2 and $4::jsonb ? name and {_CLAIMABLE}
           and ($5::bool or leased_until is null or attempts + 1 <> ($4::jsonb ->> name)::int)
         order by run_at limit $3::int for update skip locked),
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
