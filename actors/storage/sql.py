"""How statements run, and those on idempotency keys, mailboxes, timers and replies.

A prepared plan outlives the statistics that it was made from, and a queue may go from empty to huge
in a second. So statements run after CONFIGURE, which forbids sequential scans, and they reach a row
by a correlated subquery on its key, which the planner cannot turn into a join.
"""

from datetime import datetime
from functools import cache
from typing import Any, Literal

from django.db import DEFAULT_DB_ALIAS, connections

from actors.context import current_batch
from actors.messages import Address
from actors.storage import records
from actors.storage.pipeline import Call, Statement, in_transaction, run

_SETTINGS = {
    "lock_timeout": "$1",
    # A frozen process would otherwise hold its locks for ever.
    "idle_in_transaction_session_timeout": "'30s'",
    "plan_cache_mode": "'force_generic_plan'",
    "enable_seqscan": "'off'",
    "enable_bitmapscan": "'off'",
    "jit": "'off'",
}
_ADDRESS = "actor text, tenant text, key text"
_ENVELOPE = f"{_ADDRESS}, name text, body jsonb"
#: The columns of an envelope, with the request that caused it.
TRACED = f"{_ENVELOPE}, request_id text"
#: A new UUID for each row of a function `with ordinality`. `gen_random_uuid` is slow enough to show in a large batch,
#: so the statement calls it once, and hashes that with each row's number.
RANDOM_UUID = "md5(concat((select gen_random_uuid()), ordinality))::uuid"


def _same_actor(row: str, address: str) -> str:
    return f"{row}.actor = {address}.actor and {row}.tenant = {address}.tenant and {row}.key = {address}.key"


def query(call: Call, *, retry: bool = False, reading: bool = False) -> Any:
    """Run one statement by itself, in the caller's transaction if there is one."""
    return together([call], retry=retry, reading=reading)[0]


def together(calls: list[Call], wait: int = 0, *, retry: bool = False, reading: bool = False) -> list[Any]:
    """`wait` is the milliseconds to wait for a lock, with 0 for no limit. `retry` is as for `run`.

    `reading` promises that the calls write nothing, so that a handler which fails after them has nothing to undo.
    """
    db = connections[DEFAULT_DB_ALIAS]
    if batch := current_batch.get():
        # The batch has configured the transaction. Saving the settings again would overwrite its caller's with its own.
        return batch.query(calls, reading=reading)
    if in_transaction(db):
        return run([SAVE_SETTINGS(), CONFIGURE(wait), *calls, RESTORE_SETTINGS()], db)[2:-1]
    return run([CONFIGURE(wait), *calls], db, retry=retry)[1:]


@cache
def savepoint(action: Literal["set", "release", "roll back"], number: int) -> Statement:
    verb = {"set": "savepoint", "release": "release", "roll back": "rollback to"}[action]
    return Statement(f"{action} savepoint", f"{verb} actors_message_{number}")


COMMIT = Statement("commit", "commit")
# What a batch needs to know besides its actors: the time, and the states that nothing may enter.
CONDITIONS = Statement(
    "conditions",
    """select json_build_array(actors_now(), array(
         select json_build_array(actor_table, state) from actors_disabledstate order by actor_table, state))""",
    tuple[datetime, list[tuple[str, str]]],
)
# For the rest of the transaction. $1: the milliseconds to wait for a lock.
CONFIGURE = Statement("configure", "select " + ", ".join(f"set_config('{k}', {v}, true)" for k, v in _SETTINGS.items()))
# In a caller's transaction, CONFIGURE would outlast our work and slow the caller's queries. These two go around it.
SAVE_SETTINGS = Statement(
    "save_settings",
    "select " + ", ".join(f"set_config('actors.{name}', current_setting('{name}'), true)" for name in _SETTINGS),
)
RESTORE_SETTINGS = Statement(
    "restore_settings",
    "select " + ", ".join(f"set_config('{name}', current_setting('actors.{name}'), true)" for name in _SETTINGS),
)
NOTIFY = Statement("notify", "select pg_notify('actors', $1)")
TYPE_INFO = Statement("type_info", "select info from actors_hostedtype where name = $1", records.TypeInfo)

# Idempotency keys. A repeat cannot see a receipt that is not committed yet, and would be handled a second time. So
# each key is locked first, in the order of the hashes so that two batches cannot deadlock. $1: [tenant, key] pairs.

LOCK_RECEIPTS = Statement(
    "lock_receipts",
    """select count(pg_advisory_xact_lock(hash)) from (
         select distinct hashtextextended(k::text, 1) as hash from json_array_elements($1) k order by 1) keys""",
)
LOAD_RECEIPTS = Statement(
    "load_receipts",
    """select json_agg(r) from json_array_elements($1) k, lateral (
         select actor, tenant, key, idempotency_key, fingerprint, outcome::json from actors_receipt
         where tenant = k->>0 and idempotency_key = k->>1 limit 1) r""",
    list[records.Receipt],
)
ADD_RECEIPTS = Statement(
    "add_receipts",
    f"""insert into actors_receipt (actor, tenant, key, idempotency_key, fingerprint, outcome, created_at)
        select actor, tenant, key, idempotency_key, fingerprint, outcome::text, actors_now()
        from json_to_recordset($1) as r({_ADDRESS}, idempotency_key text, fingerprint text, outcome json)""",
)

# Mailboxes

ADD_LETTERS = Statement(
    "add_letters",
    f"""insert into actors_letter (
          actor, tenant, key, name, body, request_id, sender, initial, idempotency_key, fingerprint,
          origin, sent_at, expires_at)
        select actor, tenant, key, name, body, request_id, coalesce(sender, ''), initial, idempotency_key, fingerprint,
               origin, actors_now(), actors_now() + expires_in * interval '1s'
        from json_to_recordset($1) as l(
          {TRACED}, sender text, initial jsonb, idempotency_key text, fingerprint text, origin jsonb,
          expires_in float8)
        returning id""",
    int,
)
# The letters that $1 lists. Each is found by its key and then matched by `ctid`, its place in the table.
_LETTERS = f"""ctid = any(array(
    select (select ctid from actors_letter l where {_same_actor("l", "k")} and l.id = k.id)
    from json_to_recordset($1) as k({_ADDRESS}, id bigint)))"""
# Deletes the $2 letters that were handled. If one was withdrawn or has expired meanwhile, its sender has given up, and
# it must not take effect. So a lower count fails the transaction, which is then run again.
CONSUME_LETTERS = Statement(
    "consume_letters",
    f"""with gone as (delete from actors_letter where {_LETTERS} returning expires_at)
        select actors_expect(count(*) filter (where expires_at is null or expires_at > actors_now()) = $2) from gone""",
)
DROP_LETTERS = Statement("drop_letters", f"delete from actors_letter where {_LETTERS}")
WITHDRAW_LETTER = Statement(
    "withdraw_letter",
    "delete from actors_letter where actor = $1 and tenant = $2 and key = $3 and id = $4",
)
RETRY_LETTERS = Statement(
    "retry_letters",
    f"""update actors_letter l set (attempts, retry_at) = (
          select coalesce(k.attempts, 0), k.retry_at
          from json_to_recordset($1) as k(id bigint, attempts int, retry_at timestamptz) where k.id = l.id)
        where {_LETTERS}""",
)
LAST_LETTER = Statement("last_letter", "select last_value from actors_letter_ids", int)
# The length of the mailbox of the actor $1, $2, $3. It stops counting at $4.
COUNT_LETTERS = Statement(
    "count_letters",
    """select count(*) from (
         select from actors_letter where actor = $1 and tenant = $2 and key = $3 limit $4::int) queued""",
    int,
)
# Up to $5 mailboxes that are ready, of the types $4, after the address $1, $2, $3.
#   heads: the first letter of each mailbox. DISTINCT would read every letter, so it jumps from one mailbox to the
#          next through the index, by asking for what follows the highest id that a letter can have.
#   ready: those whose first letter is not waiting for a retry.
NEXT_MAILBOXES = Statement(
    "next_mailboxes",
    """with recursive heads as (
         select $1::text collate "C" as actor, $2::text collate "C" as tenant, $3::text collate "C" as key,
                'infinity'::timestamptz as retry_at
         union all
         select next.* from heads, lateral (
           select actor, tenant, key, retry_at from actors_letter
           where (actor, tenant, key, id) > (heads.actor, heads.tenant, heads.key, 9223372036854775807)
           order by actor, tenant, key, id limit 1) next)
       select json_agg(json_build_array(actor, tenant, key)) from (
         select * from heads where (retry_at is null or retry_at <= actors_now()) and $4::jsonb ? actor
         limit $5::int) ready""",
    list[Address],
)

# Timers

_TIMERS = f"""ctid = any(array(
    select (select ctid from actors_timer t where {_same_actor("t", "k")} and t.timer = k.timer)
    from json_to_recordset($1) as k({_ADDRESS}, timer text)))"""
SET_TIMERS = Statement(
    "set_timers",
    f"""insert into actors_timer (actor, tenant, key, name, body, timer, due_at, every, states, attempts)
        select actor, tenant, key, name, body, timer, due_at, every, states, coalesce(attempts, 0)
        from json_to_recordset($1) as t(
          {_ENVELOPE}, timer text, due_at timestamptz, every float8, states jsonb, attempts int)
        on conflict (actor, tenant, key, timer) do update set (name, body, due_at, every, states, attempts) =
          (excluded.name, excluded.body, excluded.due_at, excluded.every, excluded.states, excluded.attempts)""",
)
# Deletes the $2 timers that fired. An answer deletes its request's timeout without the actor's lock, so one may be gone
# already, and the actor would get both. So a lower count fails the transaction, which is then run again.
CONSUME_TIMERS = Statement(
    "consume_timers",
    f"""with gone as (delete from actors_timer where {_TIMERS} returning 1)
        select actors_expect(count(*) = $2) from gone""",
)
CANCEL_TIMERS = Statement("cancel_timers", f"delete from actors_timer where {_TIMERS}")
# The actors of the types $1 that have a timer due, longest due first. It skips $2 timers and gives up to $3.
DUE_TIMERS = Statement(
    "due_timers",
    """select json_agg(json_build_array(actor, tenant, key)) from (
         select actor, tenant, key from actors_timer where due_at <= actors_now() and $1::jsonb ? actor
         order by due_at offset $2::int limit $3::int) due""",
    list[Address],
)

# Replies. An actor that waits has a timer holding its `then` message; a process has a row to poll.

#   answers: the first reply in $1 to each request.
#   waiting: deletes their timers. A request that has timed out or been answered has none, and gets nothing.
# Each timer's message then becomes a letter, with the result in place of its timeout failure.
ANSWER_ACTORS = Statement(
    "answer_actors",
    f"""with answers as (
          select distinct on (request) actor->>0 as actor, actor->>1 as tenant, actor->>2 as key,
                 request, result, request_id, n
          from rows from (json_to_recordset($1) as (request text, actor json, result jsonb, request_id text))
            with ordinality as a(request, actor, result, request_id, n)
          order by request, n),
        waiting as (
          delete from actors_timer where ctid = any(array(
            select (select ctid from actors_timer t where {_same_actor("t", "a")} and t.timer = a.request)
            from answers a))
          returning *)
        insert into actors_letter (actor, tenant, key, name, body, request_id, sender, sent_at)
        select w.actor, w.tenant, w.key, w.name, (w.body - 'failure') || a.result, a.request_id, 'reply', actors_now()
        from waiting w join answers a on a.request = w.timer order by a.n""",
)
ANSWER_PROCESSES = Statement(
    "answer_processes",
    """insert into actors_reply (request, result, created_at)
       select request, result::text, actors_now() from json_to_recordset($1) as a(request text, result json)
       on conflict do nothing""",
)
FIND_REPLIES = Statement(
    "find_replies",
    """select json_object_agg(request, result::json) from actors_reply
       where request = any(array(select json_array_elements_text($1)))""",
    dict[str, records.Result],
)
DROP_REPLIES = Statement(
    "drop_replies", "delete from actors_reply where request = any(array(select json_array_elements_text($1)))"
)

KEEP_CHILD_NUMBERS = Statement(
    "keep_child_numbers",
    f"""insert into actors_childnumbers (actor, tenant, key, last)
        select * from json_to_recordset($1) as n({_ADDRESS}, last jsonb)
        on conflict (actor, tenant, key) do update set last = excluded.last""",
)

# Records of what went wrong

ADD_DEAD_LETTERS = Statement(
    "add_dead_letters",
    f"""insert into actors_deadletter (actor, tenant, key, name, body, error, attempts, resend, created_at)
        select *, actors_now() from json_to_recordset($1) as d({_ENVELOPE}, error text, attempts int, resend jsonb)""",
)
ADD_IGNORED = Statement(
    "add_ignored",
    f"""insert into actors_ignored (actor, tenant, key, name, body, code, reason, created_at)
        select *, actors_now() from json_to_recordset($1) as i({_ENVELOPE}, code text, reason text)""",
)
