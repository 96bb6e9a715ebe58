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
# The job `j` is due, nobody is running it, and no older job of its stream is left. Given `stream = j.stream`, the
# planner may walk the primary key in the order of ids, through every other stream. `between` keeps `stream` in the
# ordering, which only the index on (stream, id) gives.
_CLAIMABLE = """run_at <= actors_now() and (leased_until is null or leased_until < actors_now())
    and id = (select id from actors_outboxjob where stream between j.stream and j.stream order by stream, id limit 1)"""
# Each lane that has a job to run now. $1: the names of the jobs that this process knows.
#   lanes: every destination and tenant. DISTINCT would read every job, so it jumps from lane to lane through the index.
#   first: the lane's oldest job that can be claimed, if it has one.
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
# Leases a lane's next jobs, and counts an attempt for each.
#   $1, $2: the lane's tenant and destination.
#   $3: how many jobs to take at most.
#   $4: `max_attempts` by the name of each job that this process knows.
#   $5: whether it may take a job that is on its last attempt after a lost lease. Such a job may kill the process,
#       and so end the last attempt of another like it. A process therefore runs one at a time.
#   candidates: locks the oldest jobs that can be claimed, and marks those that must run alone. One whose lease ran
#       out may have killed its worker, and would take the others down with it. One on its last attempt must not
#       lose that to another's crash.
#   claimed: leases the first candidate that must run alone, or if there is none, all of them.
CLAIM_JOBS = Statement(
    "claim_jobs",
    f"""with candidates as materialized (
         select id, leased_until is not null or attempts + 1 >= ($4::jsonb ->> name)::int as alone
         from actors_outboxjob j
         where tenant = $1 and destination = $2 and $4::jsonb ? name and {_CLAIMABLE}
           and ($5::bool or leased_until is null or attempts + 1 <> ($4::jsonb ->> name)::int)
         order by run_at limit $3::int for update skip locked),
       claimed as (
         update actors_outboxjob set attempts = attempts + 1, leased_until = actors_now() + lease * interval '1s'
         where id = any(coalesce((select array[id] from candidates where alone limit 1),
                                 array(select id from candidates)))
         returning actor, tenant, key, name, body, version, destination, lease, reply_to, idempotency_key, id, attempts,
                   request_id, date_part('epoch', actors_now() - run_at) as waited)
       select json_agg(claimed) from claimed""",
    list[records.Job],
)
# The jobs that this worker still holds. $1: the attempt that it claimed, by job id. Whoever takes a job over raises
# that number, so the late result of the first worker matches nothing.
_OWNED = """id = any(array(select key::bigint from jsonb_each($1))) and leased_until is not null
    and attempts = ($1::jsonb ->> id::text)::int"""
FINISH_JOBS = Statement(
    "finish_jobs",
    f"with done as (delete from actors_outboxjob where {_OWNED} returning id) select json_agg(id) from done",
    set[int],
)
# Gives back jobs that were claimed and never started, with their attempts.
RELEASE_JOBS = Statement(
    "release_jobs", f"update actors_outboxjob set attempts = attempts - 1, leased_until = null where {_OWNED}"
)
# Puts a failed job off for $2 seconds, with the error $3. The later jobs of its stream cannot run before it, but would
# stay due, and every claim would step over them. So they are put off too. `id + 0` keeps the planner off the primary
# key, by which it would read every later job of every stream.
_PUT_OFF = f"""with failed as (
      update actors_outboxjob
      set run_at = actors_now() + $2::float8 * interval '1s', leased_until = null, error = $3, attempts = {{attempts}}
      where {_OWNED} returning id, stream, run_at)
    update actors_outboxjob set run_at = (select run_at from failed)
    where stream = (select stream from failed) and id + 0 > (select id from failed)"""
RETRY_JOB = Statement("retry_job", _PUT_OFF.format(attempts="attempts"))
# The same for a job that this code cannot read. It was never tried, so it gets its attempt back.
LEAVE_JOB = Statement("leave_job", _PUT_OFF.format(attempts="attempts - 1"))
# Makes every job of the streams $1 due, since a retry has moved them all back.
HURRY_STREAMS = Statement(
    "hurry_streams",
    """update actors_outboxjob set run_at = actors_now()
       where stream = any(array(select jsonb_array_elements_text($1)::bigint)) and run_at > actors_now()""",
)
