"""Works off the actors' letters and timers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from actors.declare.registry import hosted
from actors.messages import Address
from actors.signals import logger
from actors.storage import sql
from actors.threads import can_be_written_off
from actors.workers.slow import SlowActors
from actors.write.command import Command
from actors.write.overruns import Relief
from actors.write.path import attempt

#: How many actors one transaction serves.
ACTORS = 200


def ready_mailboxes() -> Iterator[list[Address]]:
    after = Address("", "", "")
    while addresses := sql.query(sql.NEXT_MAILBOXES(*after, list(hosted), ACTORS)):
        yield addresses
        after = addresses[-1]


def has_letters() -> bool:
    return bool(sql.query(sql.NEXT_MAILBOXES("", "", "", list(hosted), 1)))


def has_timers_due() -> bool:
    return bool(sql.query(sql.DUE_TIMERS(list(hosted), 0, 1)))


def drain_mailboxes() -> int:
    """Give every mailbox that is ready one turn. Returns how many were served."""
    return sum(map(serve, ready_mailboxes()))


def fire_timers() -> int:
    """Serve one batch of the actors that have a timer due. Returns how many."""
    skip = 0
    # Timers of actors that are locked or blocked stay due, and must not hide those behind them.
    while addresses := sql.query(sql.DUE_TIMERS(list(hosted), skip, ACTORS)):
        if served := serve(dict.fromkeys(addresses)):
            return served
        skip += ACTORS
    return 0


def free(addresses: Iterable[Address]) -> dict[Address, int | None]:
    """Those that nobody else holds, with their ids. Inside a transaction, the caller holds them from now on."""
    by_type = defaultdict(list)
    for actor, tenant, key in addresses:
        by_type[actor].append((tenant, key))
    found = sql.together([hosted[name].sql.find_free(keys) for name, keys in by_type.items()])
    return {address: id for of_type in found for address, id in of_type or ()}


def serve(addresses: Iterable[Address]) -> int:
    """Work off these actors' queues in one batch. Returns how many had anything to do."""
    if not can_be_written_off():
        return _serve(addresses, None)
    return _serve(_slow.take_from(list(addresses)), Relief(_slow.note, impatient=True))


def _serve(addresses: Iterable[Address], relief: Relief | None) -> int:
    # Whoever holds an actor now handles its queue, so there is no point in waiting for it.
    commands = [
        Command(hosted[name].model, None, tenant=tenant, key=key if id is None else None, id=id)
        for (name, tenant, key), id in free(addresses).items()
    ]
    outcomes = attempt(commands, 0, whole=True, relief=relief)
    for command, outcome in zip(commands, outcomes, strict=True):
        if outcome.error and not getattr(outcome.error, "retryable", False):
            logger.error("Could not serve %s", command.target, exc_info=outcome.error)
    return sum(outcome.answered for outcome in outcomes)


_slow = SlowActors(_serve)
