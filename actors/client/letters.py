"""Sends letters: durable messages, stored in the sender's transaction and handled by whoever locks the actor next."""

from django.db import DEFAULT_DB_ALIAS, connections

from actors.context import in_handler
from actors.declare.registry import hosted, type_info
from actors.errors import MailboxFull, NotStarted
from actors.messages import Address
from actors.signals import notify, refused
from actors.storage import sql
from actors.storage.pipeline import run
from actors.storage.records import Letter, TypeInfo
from actors.write import wake
from actors.write.batch import Batch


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
    if batch := Batch.current():
        letter.sender = str(batch.chain[-1].address) if batch.chain else letter.sender
        batch.unsaved.send(letter)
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
    if actor_type is None or in_handler() or actor_type.messages[letter.name] in actor_type.creators:
        return
    try:
        actor_type.starting_values(letter.initial)
    except NotStarted:
        exists = actor_type.model._default_manager.filter(tenant=letter.tenant, key=letter.key).exists()
        if not exists and not sql.query(sql.COUNT_LETTERS(*letter.address, 1)):
            raise
