"""Durable messages: sent in the sender's transaction, and handled by whoever locks the actor next."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.db import DEFAULT_DB_ALIAS, connections

from actors import wake
from actors.context import current_batch
from actors.errors import MailboxFull, NotStarted
from actors.messages import Address
from actors.registry import hosted, type_info
from actors.signals import logger, notify, refused
from actors.storage import sql
from actors.storage.pipeline import run
from actors.storage.records import Letter, TypeInfo
from actors.write.command import Command
from actors.write.path import execute

#: How many actors one transaction serves.
ACTORS = 200


def info_for(address: Address, message: str) -> TypeInfo:
    info = type_info(address.actor)
    if info is None:
        raise LookupError(f"No process hosts an actor type called {address.actor!r}.")
    if message not in info.messages:
        raise TypeError(f"{address.actor} does not take {message}.")
    return info


def is_full(address: Address, info: TypeInfo, also_waiting: int = 0) -> bool:
    """Senders do not lock the mailbox, so several at once can overshoot its limit."""
    limit = info.mailbox_limit
    return limit is not None and sql.query(sql.COUNT_LETTERS(*address, limit)) + also_waiting >= limit


def turn_away(address: Address, name: str, message: object) -> MailboxFull:
    error = MailboxFull(f"The mailbox of {address} is full.")
    notify(refused, address, name, message, error)
    return error


def post(letter: Letter, *, bounded: bool = True) -> int | None:
    """Queue a letter and give its id. From a handler, it goes with that handler's other effects."""
    if batch := current_batch.get():
        letter.sender = str(batch.chain[-1].address) if batch.chain else letter.sender
        batch.journal.add(sql.ADD_LETTERS, letter)
        return None
    if bounded and is_full(letter.address, info_for(letter.address, letter.name)):
        raise turn_away(letter.address, letter.name, None)
    db, calls = connections[DEFAULT_DB_ALIAS], [sql.ADD_LETTERS([letter])]
    letter_id: int = run(calls, db)[0]
    wake.after_commit(db, calls)
    return letter_id


def check_startable(letter: Letter) -> None:
    """Refuse at once what would certainly be parked, while the sender is still there to hear it."""
    actor_type = hosted.get(letter.actor)
    if actor_type is None or current_batch.get() or actor_type.messages[letter.name] in actor_type.creators:
        return
    try:
        actor_type.starting_values(letter.initial)
    except NotStarted:
        exists = actor_type.model._default_manager.filter(tenant=letter.tenant, key=letter.key).exists()
        if not exists and not sql.query(sql.COUNT_LETTERS(*letter.address, 1)):
            raise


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
    # Whoever holds an actor now handles its queue, so there is no point in waiting for it.
    commands = [
        Command(hosted[name].model, None, tenant=tenant, key=key if id is None else None, id=id)
        for (name, tenant, key), id in free(addresses).items()
    ]
    outcomes = execute(commands, wait=0)
    for command, outcome in zip(commands, outcomes, strict=True):
        if outcome.error and not getattr(outcome.error, "retryable", False):
            logger.error("Could not serve %s", command.target, exc_info=outcome.error)
    return sum(outcome.answered for outcome in outcomes)
