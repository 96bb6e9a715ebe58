"""Locking and loading: one slot for each actor that a batch holds."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple, Protocol

import msgspec
from django.db.backends.base.base import BaseDatabaseWrapper

from actors.declare.registry import ActorType, hosted
from actors.messages import Address, Effects, Message
from actors.signals import is_observed
from actors.storage import sql
from actors.storage.pipeline import Call, run
from actors.storage.records import Letter, Receipt, Timer
from actors.storage.rows import ActorId
from actors.storage.shapes import ActorRow, ChildRow, Loaded
from actors.write import receipts
from actors.write.command import Target


class Instance(Protocol):
    """What the write path uses of an `actors.models.Actor`, which it cannot import."""

    version: int
    forced_version: int | None
    updated_at: datetime
    status: str

    def around_handler(
        self, handler: Callable[..., Effects | None], message: Message, *needed: object
    ) -> Effects | None: ...

    def changed_by_another(self, before: ActorRow) -> Effects: ...


class State(msgspec.Struct, gc=False):
    """An actor between two messages. It is replaced and never changed, so a message is undone by going back."""

    #: None while the actor does not exist.
    row: ActorRow | None
    children: dict[str, list[ChildRow]]
    #: The timers that are due, tied to a state or touched in this batch. None marks a cancelled one.
    timers: dict[str, Timer | None]
    #: For each kind of child whose newest has been removed, the highest number that was given.
    last_numbers: dict[str, int] | None
    #: How many of the slot's letters are done with.
    consumed: int = 0
    #: The next letter has failed, and holds back all that is behind it.
    blocked: bool = False


class Slot:
    """An actor that the batch has locked: as it was `loaded`, as it is `written` so far, and its `state` now."""

    __slots__ = (
        "address",
        "disabled",
        "draft",
        "id",
        "letters",
        "loaded",
        "more",
        "observed",
        "state",
        "type",
        "written",
    )

    def __init__(
        self, actor_type: ActorType, loaded: Loaded, take: int | None, disabled: list[tuple[str, str]]
    ) -> None:
        self.type, self.disabled = actor_type, disabled
        #: Somebody listens to the signals of its changes.
        self.observed = False
        self.address = Address(actor_type.name, loaded.tenant, loaded.key)
        self.id = actor_type.identity.new_id(loaded.key) if loaded.id is None else loaded.id
        self.letters: list[Letter] = loaded.letters[:take]
        #: The first letter that did not fit into this batch.
        self.more = loaded.letters[len(self.letters)] if len(loaded.letters) > len(self.letters) else None
        children = msgspec.structs.asdict(loaded.children)
        self.loaded = State(loaded.row, children, {timer.timer: timer for timer in loaded.timers}, loaded.last_numbers)
        self.state = self.written = self.loaded
        #: An instance that nothing has changed yet, and the row that it was made from.
        self.draft: tuple[ActorRow | None, Instance] | None = None

    @property
    def row(self) -> ActorRow:
        """For an actor that is known to exist."""
        assert self.state.row is not None
        return self.state.row

    @property
    def status(self) -> str | None:
        return getattr(self.state.row, "status", None)

    def instance(self, state: State) -> Instance:
        assert state.row is not None
        actor: Instance = self.type.instance(state.row, state.children)
        if state.last_numbers:
            vars(actor)["_last_numbers"] = state.last_numbers
        return actor

    def peek(self) -> Instance:
        """An instance to read."""
        if self.draft is None or self.draft[0] is not self.state.row:
            self.draft = self.state.row, self.instance(self.state)
        return self.draft[1]

    def named(self, actor_type: str, child: str, field: str) -> list[Target]:
        """The actors of a type whose keys stand in a field of its children."""
        tenant = self.address.tenant
        return [(actor_type, tenant, getattr(row, field)) for row in self.state.children[child]]

    def copy(self) -> Instance:
        """An instance to change, or to throw away."""
        actor, self.draft = self.peek(), None
        return actor


class Holdings(NamedTuple):
    """What a batch had locked at one moment."""

    by_target: dict[Target, Slot | None]
    receipts: dict[receipts.Key, Receipt | None]


class Slots:
    def __init__(self, db: BaseDatabaseWrapper, opening: list[Call]) -> None:
        self.db = db
        #: Goes to the database with the first locks, to save a round trip.
        self.opening = opening
        self.now: datetime
        #: Tables, each with a state that nothing may enter.
        self.disabled: list[tuple[str, str]] = []
        #: None stands for an actor that was looked for and does not exist.
        self.by_target: dict[Target, Slot | None] = {}
        self.receipts: dict[receipts.Key, Receipt | None] = {}

    def lock(
        self,
        targets: Iterable[Target],
        *,
        start: bool,
        take: int | None,
        keys: Iterable[receipts.Key] = (),
        asked: Iterable[Target] = (),
    ) -> None:
        """Lock idempotency keys, then actors by type and id, and load them with `take` letters each.

        With `start`, a key that has no row gets a slot too, in which it can be created. So do those that will be
        `asked`. They are locked last, as they would be when a handler got to them.
        """
        groups: dict[tuple[bool, str, bool], list[tuple[str, ActorId]]] = defaultdict(list)
        for target, starts in (dict.fromkeys(targets, start) | dict.fromkeys(asked, True)).items():
            if target not in self.by_target or (starts and self.by_target[target] is None):
                self.by_target[target] = None
                groups[starts, target[0], isinstance(target[2], str)].append(target[1:])
        keys = [key for key in keys if key not in self.receipts]
        if not (groups or keys or self.opening):
            return
        calls = [*self.opening, *(receipts.claim(keys) if keys else ())]
        receipts_at = len(calls) - 1
        loads = []
        for (starts, name, _), wanted in sorted(groups.items()):
            calls += hosted[name].sql.lock_and_load(wanted, starts, take if take is None else take + 1)
            loads.append((hosted[name], starts, len(calls) - 1))
        first, self.opening = bool(self.opening), []
        values = run([*calls, sql.CONDITIONS()] if first else calls, self.db)
        if first:
            self.now, self.disabled = values[-1]
        if keys:
            self.receipts |= dict.fromkeys(keys) | {(r.tenant, r.idempotency_key): r for r in values[receipts_at] or ()}
        for actor_type, starts, at in loads:
            if not (starts or values[at - 1]):
                continue  # Nothing was locked, so whatever the load found was created after the lock.
            observed = is_observed(actor_type.model)
            for loaded in filter(None, values[at]):
                slot = Slot(actor_type, loaded, take, self.disabled)
                slot.observed = observed
                self._hold(slot)
                self._note_references(slot, loaded.refers)

    def holdings(self) -> Holdings:
        return Holdings(self.by_target.copy(), self.receipts.copy())

    def go_back_to(self, holdings: Holdings) -> None:
        self.by_target, self.receipts = holdings.by_target.copy(), holdings.receipts.copy()

    def load_all_letters(self, slot: Slot) -> None:
        (values,) = run([slot.type.sql.load_or_number([slot.address[1:]], None)], self.db)
        known = {letter.id for letter in slot.letters}
        slot.letters += [letter for letter in values[0].letters if letter.id not in known]
        slot.more = None

    def _note_references(self, slot: Slot, any_exists: bool) -> None:
        """The load says whether any actor that the children name exists. If none does, nothing is left to lock."""
        for child, field, other, _ in slot.type.references:
            for target in slot.named(other, child, field):
                if not any_exists:
                    self.by_target.setdefault(target, None)
                elif self.by_target.get(target) is None:
                    # An earlier load found no such actor, but it may have been created since, and used by this
                    # one while we waited for its lock. So forget that it was missing, and look again.
                    self.by_target.pop(target, None)

    def _hold(self, slot: Slot) -> None:
        # One actor may be named both by key and by id.
        if (known := self.by_target.get(slot.address)) is None:
            self.by_target[slot.address] = known = slot
        self.by_target[slot.address.actor, slot.address.tenant, slot.id] = known
