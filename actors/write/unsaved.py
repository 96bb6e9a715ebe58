"""All that a batch has decided and not yet written, kept so that any tail of it can be undone."""

from typing import Any

import msgspec

from actors.storage.records import Timer
from actors.write.slots import Slot, State

Mark = tuple[int, int]


class Unsaved:
    def __init__(self) -> None:
        #: Pairs of a record and what to do with it: the statement that takes it, or the slot that it is a version of.
        self.entries: list[tuple[Any, Any]] = []
        #: Every purpose that an entry has had, which can spare a search of them all.
        self.purposes: set[object] = set()
        self._replaced: list[tuple[Slot, State]] = []

    def add(self, purpose: object, record: object) -> None:
        self.entries.append((purpose, record))
        self.purposes.add(purpose)

    def change(self, slot: Slot, **changes: Any) -> None:
        self._replaced.append((slot, slot.state))
        slot.state = msgspec.structs.replace(slot.state, **changes)

    def set_timer(self, slot: Slot, name: str, timer: Timer | None) -> None:
        self.change(slot, timers={**slot.state.timers, name: timer})

    def mark(self) -> Mark:
        return len(self.entries), len(self._replaced)

    def undo(self, mark: Mark) -> None:
        entries, replaced = mark
        del self.entries[entries:]
        while len(self._replaced) > replaced:
            slot, state = self._replaced.pop()
            slot.state = state
