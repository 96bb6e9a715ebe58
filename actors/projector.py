"""Feeds projections. A batch commits with its cursor, under that cursor's lock, so each event counts once."""

from collections.abc import Callable
from typing import Any

from django.db import InterfaceError, OperationalError, connection, transaction

from actors import feed, signals
from actors.declare.projections import Projection, event_classes
from actors.declare.registry import hosted
from actors.errors import Failure, NotYet, UnknownMessage
from actors.messages import Address
from actors.storage import feed_sql, sql
from actors.storage.feed_sql import Progress
from actors.storage.pipeline import in_transaction, run


def progress(*projections: type[Projection]) -> list[Progress]:
    """Where these projections, or all, stand in each tenant's feed, and what has stopped them."""
    return _progress([p.stored_name for p in projections] or list(Projection.registry), behind_only=False)


def project() -> int:
    """Give each projection one batch of each tenant whose feed is ahead of it. Returns how many events passed."""
    return sum(_take_turn(Projection.registry[at.projection], at) for at in behind())


def behind() -> list[Progress]:
    """The cursors that have events ahead of them, and are not waiting to retry a failure."""
    return [at for at in _progress(list(Projection.registry), behind_only=True) if not at.resting]


def rebuild(
    projection: type[Projection], *, tenant: str | None = None, report: Callable[[int, int], object] | None = None
) -> int:
    """Empty the read model and fold the feed again, tenant by tenant. Returns how many events passed.

    Each tenant has one transaction, so readers see its old rows until the new ones are whole, and a failure keeps them.
    `report` hears how many events are done and how many there are.
    """
    feed.sequence_feed()
    feeds = [at for at in progress(projection) if tenant in (None, at.tenant)]
    _refuse_events_without_a_class(projection, [at.tenant for at in feeds])
    done, total = 0, sum(sql.query(feed_sql.COUNT_EVENTS(at.tenant)) for at in feeds)
    for at in feeds:
        with transaction.atomic():
            sql.together([feed_sql.LOCK_CURSOR(at.projection, at.tenant)])
            projection(at.tenant).reset()
            sql.query(feed_sql.MOVE_CURSOR(at.projection, at.tenant, 0))
            at.position = 0
            while at.position < at.head:
                done += _advance(projection, at, projection.batch_size, wait=True)
                if report:
                    report(done, total)
    return total


def _refuse_events_without_a_class(projection: type[Projection], tenants: list[str]) -> None:
    """They may be those of a renamed class, which the old rows count and the new ones would not."""
    known = [name for kind in event_classes() for name in kind.stored_names]
    sources = projection.interest().sources or list(hosted)
    for tenant in tenants:
        if name := sql.query(feed_sql.FIRST_OTHER_EVENT(tenant, known, sources)):
            raise UnknownMessage(
                f"The feed has events called {name}, and this code has no class for them. Give their class "
                f"`formerly={name!r}`, or if they no longer matter, keep an empty Event class with that `name=`."
            )


def skip_the_past(**kwargs: Any) -> None:
    """After `migrate`, put the new projections that ask for it at the end of every feed."""
    if "actors_feedcursor" in connection.introspection.table_names():
        sql.together([feed_sql.SKIP_THE_PAST(name) for name, p in Projection.registry.items() if p.skips_the_past])


def _progress(names: list[str], behind_only: bool) -> list[Progress]:
    return (sql.query(feed_sql.PROGRESS(names, behind_only)) or []) if names else []


def _take_turn(projection: type[Projection], at: Progress) -> int:
    """A batch that fails is halved, so that the cursor comes to rest just before the event at fault."""
    size = 1 if at.error else min(projection.batch_size, at.head - at.position)
    while True:
        try:
            return _advance(projection, at, size, wait=False)
        except Exception as error:
            if isinstance(error, OperationalError | InterfaceError) and connection.connection is None:
                raise
            if not (size := size // 2):
                _stall(projection, at, error)
                return 0


def _advance(projection: type[Projection], at: Progress, size: int, *, wait: bool) -> int:
    """Fold the next events, and keep `at.position` up with the cursor. Returns how many passed."""
    cursor, own_transaction = (at.projection, at.tenant), not in_transaction()
    with transaction.atomic():
        if own_transaction:
            run([feed_sql.LIMIT_IDLING()])
        lock = feed_sql.LOCK_CURSOR if wait else feed_sql.TRY_CURSOR
        locked, (position, end, count), deployed = sql.together(
            [lock(*cursor), feed_sql.NEXT_BATCH(*cursor, size, at.head), feed_sql.DEPLOYED_INTEREST(at.projection)]
        )
        if not locked:
            return 0
        at.position = position
        if end is None:
            return 0
        own = projection.interest()
        read = feed_sql.READ_FEED(at.tenant, position, end, *own.filters_with(deployed or own))
        if batch := sql.together([read, feed_sql.MOVE_CURSOR(*cursor, end)])[0]:
            projection(at.tenant).fold(batch, deployed or own)
    at.position = end
    return int(count)


def _stall(projection: type[Projection], at: Progress, error: Exception) -> None:
    # An event that waits for other code is no crash, and a worker that has that code should soon get its turn.
    waits = isinstance(error, NotYet)
    pause = (NotYet.rest if waits else projection.backoff(at.attempts + 1)).total_seconds()
    sql.query(feed_sql.STALL_CURSOR(at.projection, at.tenant, at.position, str(Failure.of(error)), pause))
    if not waits:
        address = Address("projection", at.tenant, at.projection)
        signals.notify(signals.crashed, address, f"event {at.position + 1}", None, error)
