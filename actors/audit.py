"""Checks what the write path promises about any actor's stored rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db import connection, transaction

from actors.declare.registry import ActorType, hosted
from actors.feed import RESTORED
from actors.storage.rows import table_of


@dataclass(frozen=True)
class Check:
    """One query, and so one snapshot, which gives the tenant and key of each actor that breaks a rule."""

    actor: str
    fault: str
    query: str


def findings(checks: Iterable[Check]) -> Iterator[str]:
    for check in checks:
        # Outside a transaction, a pooler would part the cursor from its session.
        with transaction.atomic(), connection.chunked_cursor() as cursor:
            cursor.execute(f"select distinct tenant, key from ({check.query}) broken order by 1, 2")
            for tenant, key in cursor:
                yield f"{check.actor} {tenant}/{key}: {check.fault}"


def engine_checks() -> Iterator[Check]:
    for actor_type in hosted.values():
        yield from _history_checks(actor_type)
    yield Check(
        "The feed of",
        "a position is missing before this one",
        f"""select tenant, position::text as key from (
              select tenant, position, lag(position, 1, 0::bigint) over (partition by tenant order by position) before,
                     case when name = '{RESTORED}' then (body ->> 'after')::bigint else position - 1 end as expected
              from actors_feedevent) events
            where before <> expected""",
    )


def _history_checks(actor_type: ActorType) -> Iterator[Check]:
    name, rows = actor_type.name, actor_type.table.by_attribute
    history = table_of(actor_type.model.history.model).by_attribute

    def values(alias: str) -> str:
        return "row({})::text".format(", ".join(f'{alias}."{name}"' for name in actor_type.table.names))

    yield Check(
        name,
        "its history does not have every version from 0 to the present one",
        f"""select tenant, key from {rows} a left join (
              select id, count(*) as versions, max(version) as newest from {history} h
              where version >= 0 group by id) h using (id)
            where versions is distinct from version + 1 or newest <> version""",
    )
    yield Check(
        name,
        "it differs from its history's record of the same version",
        f"""select a.tenant, a.key from {rows} a join {history} h using (id, version)
            where {values("a")} <> {values("h")}""",
    )
    yield Check(
        name,
        "it has a history, and no row",
        f"select tenant, key from {history} h where not exists (select from {rows} a where a.id = h.id)",
    )
    if actor_type.machine:
        yield Check(
            name,
            "a version in its history does not start in the state that the one before ended in",
            f"""select tenant, key from (
                  select tenant, key, history_from, lag(status, 1, '') over (partition by id order by version) as before
                  from {history} h where version >= 0) versions
                where history_from <> before""",
        )
