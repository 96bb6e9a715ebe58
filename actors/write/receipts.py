"""Idempotency keys: the first outcome is stored with its commit, and every repeat gets it."""

from collections.abc import Callable

import msgspec
from django.db import OperationalError, transaction

from actors import bodies
from actors.errors import Failure, IdempotencyKeyReused, NotYet, RequestInProgress, is_stored
from actors.messages import Address, encode, reply_type
from actors.storage import sql
from actors.storage.pipeline import Call, failed_in, run
from actors.storage.records import Receipt, Result, StoredOutcome
from actors.write.command import Command, Outcome

#: A tenant and an idempotency key.
Key = tuple[str, str]


def claim(keys: list[Key]) -> list[Call]:
    """The last call gives the receipts that exist."""
    return [sql.LOCK_RECEIPTS(keys), sql.LOAD_RECEIPTS(keys)]


def worth_keeping(outcome: Outcome) -> bool:
    return outcome.error is None or is_stored(outcome.error)


def issue(address: Address, command: Command, outcome: Outcome) -> Receipt:
    stored = StoredOutcome(
        id=outcome.id,
        version=outcome.version,
        reply=Result(encode(outcome.reply)) if outcome.answered else None,
        view=msgspec.Raw(outcome.view or b"null"),
        failure=Failure.of(outcome.error) if outcome.error else None,
    )
    return Receipt(*address, str(command.idempotency_key), str(command.fingerprint), stored)


def replay(receipt: Receipt, command: Command) -> Outcome:
    if receipt.fingerprint != command.fingerprint:
        return Outcome(IdempotencyKeyReused())
    stored = receipt.outcome
    outcome = Outcome(stored.failure.exception() if stored.failure else None, stored.id, stored.version, replayed=True)
    outcome.view = bytes(stored.view)
    if stored.reply and command.message:
        try:
            outcome.answered, outcome.reply = True, bodies.read(stored.reply.value, reply_type(command.message))
        except NotYet as error:
            return Outcome(error)
    return outcome


def once(tenant: str, key: str, fingerprint: str, work: Callable[[], object], *, wait: float = 5) -> bytes:
    """Run `work` in a transaction, once for the key, and give its result as JSON. For requests of many commands."""
    with transaction.atomic():
        try:
            receipts = sql.together(claim([(tenant, key)]), int(wait * 1000))[-1]
        except OperationalError as error:
            raise RequestInProgress if failed_in(error, sql.LOCK_RECEIPTS) else error from None
        if not receipts:
            receipts = [Receipt("", tenant, "", key, fingerprint, StoredOutcome(view=encode(work())))]
            run([sql.ADD_RECEIPTS(receipts)])
        if receipts[0].fingerprint != fingerprint:
            raise IdempotencyKeyReused
        return bytes(receipts[0].outcome.view)
