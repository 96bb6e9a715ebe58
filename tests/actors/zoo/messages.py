"""What a client imports: no model is needed to send these."""

from dataclasses import dataclass
from typing import Any

from actors import Answer, Askable, Event, Message, Ref


@dataclass(frozen=True)
class Add(Askable[int]):
    amount: int = 1


@dataclass(frozen=True)
class Note(Askable[list[Any]]):
    value: Any


@dataclass(frozen=True)
class Do(Askable[Any]):
    """Runs a function that a test has put into `models.scripts`, as if it were the handler."""

    script: str


@dataclass(frozen=True)
class Die(Message):
    """Kills the process that handles it."""


@dataclass(frozen=True)
class Stall(Askable[int]):
    """Creates the file `<path>.reached`, and adds one as soon as `path` exists."""

    path: str


@dataclass(frozen=True)
class Give(Askable[int]):
    """Asks another counter to add the amount, and takes it off this one."""

    to: Ref[Any]
    amount: int


@dataclass(frozen=True)
class Swap(Message):
    other: str


@dataclass(frozen=True)
class Await(Askable[int]):
    """Is answered by the next `Release`."""


@dataclass(frozen=True)
class Release(Message):
    value: int | None


@dataclass(frozen=True)
class Heard(Answer[int]):
    context: str


@dataclass(frozen=True)
class Added(Event):
    amount: int


@dataclass(frozen=True)
class Open(Message):
    pass


@dataclass(frozen=True)
class Close(Message):
    pass


@dataclass(frozen=True)
class Lock(Message):
    pass


@dataclass(frozen=True)
class Kick(Message):
    pass


@dataclass(frozen=True)
class Knock(Askable[str]):
    pass


@dataclass(frozen=True)
class Entered(Event):
    who: str
