"""Takes the rows of one state to another, through the write path. A second run goes on with the rows that are left."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from actors.declare.moves import Move
from actors.errors import Busy
from actors.write.command import Command
from actors.write.path import WAIT, execute

#: Seconds that a batch waits for one row, while live commands wait for the rows that it has.
_BRIEFLY = 0.1


def move(rows: QuerySet[Any], message: Move, *, batch: int, dry_run: bool) -> Iterator[tuple[str, Exception | None]]:
    """Gives each row's name, and what it was refused with, once its batch has ended."""

    def send(found: list[tuple[int, str, str]], wait: float) -> list[Exception | None]:
        commands = [Command(rows.model, message, tenant=tenant, id=id, by="states move") for id, tenant, _ in found]
        with transaction.atomic() if dry_run else nullcontext():
            outcomes = execute(commands, wait=wait)
            if dry_run:
                transaction.set_rollback(True)
        return [outcome.error for outcome in outcomes]

    left = rows
    while found := list(left.order_by("id").values_list("id", "tenant", "key")[:batch]):
        for row, error in zip(found, send(found, _BRIEFLY), strict=True):
            _, tenant, key = row
            yield f"{tenant}/{key}" if tenant else key, send([row], WAIT)[0] if isinstance(error, Busy) else error
        left = rows.filter(id__gt=found[-1][0])
