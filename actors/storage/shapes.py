"""What every actor type's structs have in common, for the type checker.

The real structs are built from each model at run time, so no annotation can name them. Nothing here is instantiated.
"""

from datetime import datetime

from msgspec import Struct

from actors.storage.records import Letter, Timer
from actors.storage.rows import ActorId, Row


class ActorRow(Row):
    """The engine's columns of an actor's row."""

    id: ActorId
    tenant: str
    key: str
    version: int
    forced_version: int | None
    updated_at: datetime
    #: Only a type with a machine has it.
    status: str


class VersionRow(ActorRow):
    """A row as one message left it, with the columns of its history."""

    #: The status before, or "" if there was none.
    history_from: str
    #: It goes into the actor's table, and not only into the history.
    history_stored: bool


class ChildRow(Row):
    id: int


class Loaded(Struct):
    """One actor as a load gives it."""

    #: None if it does not exist yet. Its `id` is then a new one, or None if no sequence gives them.
    row: ActorRow | None
    #: A list of rows for each kind of child.
    children: Struct
    tenant: str
    key: str
    id: ActorId | None
    letters: list[Letter]
    timers: list[Timer]
    #: Whether any of the actors exists whose keys stand in its children.
    refers: bool
    #: See `actors.models.ChildNumbers`.
    last_numbers: dict[str, int] | None
