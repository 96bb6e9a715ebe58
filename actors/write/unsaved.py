"""All that a batch has decided and not yet written, kept so that any tail of it can be undone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict, Unpack

import msgspec

from actors.storage import sql
from actors.storage.pipeline import Statement
from actors.storage.records import Letter, Receipt, Timer
from actors.storage.shapes import ActorRow, ChildRow
from actors.write import receipts
from actors.write.command import Command, Outcome
from actors.write.slots import Slot, State

#: How long each of `Unsaved`'s collections was at one moment. Every message takes one, so it is a plain tuple.
Mark = tuple[int, int, int, int, int]


@dataclass(frozen=True, slots=True)
class Notice:
    """A signal to send once the transaction is over."""

    send: Callable[[], object]
    #: The request that caused it, for whatever its receivers log.
    request_id: str | None
    #: In a caller's transaction, it waits for that to commit.
    only_if_committed: bool = False


class _Changes(TypedDict, total=False):
    row: ActorRow
    children: dict[str, list[ChildRow]]
    timers: dict[str, Timer | None]
    last_numbers: dict[str, int]
    consumed: int
    blocked: bool


class Unsaved:
    def __init__(self) -> None:
        #: Each record to write, after the statement that takes it or the slot that it is a version of.
        self.entries: list[tuple[Statement | Slot, object]] = []
        #: Each change of a slot, with the state that it replaced.
        self.replaced: list[tuple[Slot, State]] = []
        #: The receipts among the entries, so that a repeat in the same batch finds the first outcome.
        self.receipts: dict[receipts.Key, Receipt] = {}
        self.notices: list[Notice] = []
        #: The letters and timers that were handled. No caller waits for them, so the batch has them counted.
        self.handled: list[tuple[Command, Outcome]] = []
        #: False as long as no entry can be a new letter, which spares each nested ask a search of them all.
        self.has_sent = False

    def add(self, destination: Statement | Slot, record: object) -> None:
        self.entries.append((destination, record))

    def send(self, letter: Letter) -> None:
        self.has_sent = True
        self.add(sql.ADD_LETTERS, letter)

    def issue(self, receipt: Receipt) -> None:
        self.receipts[receipt.tenant, receipt.idempotency_key] = receipt
        self.add(sql.ADD_RECEIPTS, receipt)

    def letters(self, statement: Statement) -> list[Letter]:
        return [record for to, record in self.entries if to is statement and isinstance(record, Letter)]

    def change(self, slot: Slot, **changes: Unpack[_Changes]) -> None:
        self.replaced.append((slot, slot.state))
        slot.state = msgspec.structs.replace(slot.state, **changes)

    def set_timer(self, slot: Slot, name: str, timer: Timer | None) -> None:
        self.change(slot, timers={**slot.state.timers, name: timer})

    def mark(self) -> Mark:
        return len(self.entries), len(self.replaced), len(self.receipts), len(self.notices), len(self.handled)

    def states_at(self, mark: Mark, since: Mark) -> dict[Slot, State]:
        """Each slot that changed between the two marks, as it stood at the later one."""
        states = {slot: slot.state for slot, _ in self.replaced[since[1] : mark[1]]}
        for slot, state in reversed(self.replaced[mark[1] :]):
            if slot in states:
                states[slot] = state
        return states

    def undo(self, mark: Mark) -> None:
        entries, replaced, issued, notices, handled = mark
        del self.entries[entries:], self.notices[notices:], self.handled[handled:]
        while len(self.receipts) > issued:
            self.receipts.popitem()
        while len(self.replaced) > replaced:
            slot, state = self.replaced.pop()
            slot.state = state
