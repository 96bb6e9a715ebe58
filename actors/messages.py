"""Messages, addresses and reply targets: plain values that a client can import without any model."""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from functools import cache
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar, get_args, get_origin

import msgspec

from actors.bodies import first_name
from actors.errors import Failure, Refused, snake_case

R = TypeVar("R")
M_co = TypeVar("M_co", covariant=True)
R_co = TypeVar("R_co", covariant=True)


class Address(NamedTuple):
    actor: str
    tenant: str
    key: str

    def __str__(self) -> str:
        return f"{self.actor}({self.tenant}/{self.key})" if self.tenant else f"{self.actor}({self.key})"


class Named:
    """Stored under a name, by default the class's in snake case, so that it can move to another module.

    In the class statement, `name=` sets that name, and `formerly=` gives those that it was stored under before,
    oldest first.
    """

    stored_name: ClassVar[str]
    #: Every name that it has been stored under, with `stored_name` last.
    stored_names: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls, *, name: str | None = None, formerly: str | Sequence[str] = (), **options: Any) -> None:
        super().__init_subclass__(**options)
        # `dataclass(slots=True)` makes the class a second time, with its attributes and without these arguments.
        if name or "stored_name" not in vars(cls):
            cls.stored_name = name or snake_case(cls.__name__)
        if formerly or "stored_names" not in vars(cls):
            cls.stored_names = (*([formerly] if isinstance(formerly, str) else formerly), cls.stored_name)

    @classmethod
    def _register(cls, registry: dict[str, Any]) -> None:
        for name in cls.stored_names:
            known = registry.get(name, cls)
            if known.__module__ != cls.__module__ or known.stored_name != cls.stored_name:
                raise TypeError(f"{known} and {cls} are both stored as {name!r}. Pass one a `name=`.")
            registry[name] = cls


class Effect:
    """Something that a handler declares and the write path carries out with the commit."""

    __slots__ = ()


Effects = list[Effect]


class Message(Named):
    """Base of all messages. Subclass it with a frozen dataclass."""

    #: Timers and providers send internal messages. They get no endpoint, button or permission.
    internal: ClassVar[bool] = False

    def _types(self) -> tuple[Self, None]:
        """Never called: it lets a type checker match the message and infer its reply in one step."""
        raise NotImplementedError


class Event(Message, Effect):
    """Something that happened. A handler returns it to publish it, or `Record`s it to react to it too."""

    internal = True


@dataclass(frozen=True)
class ReplyTo(Generic[R]):
    """Where an answer goes. It can be stored or forwarded, and by default it discards the answer."""

    request: str = ""
    #: The actor that waits for the answer. Without one, a process does.
    actor: Address | None = None

    def reply(self, value: R) -> "Reply":
        return Reply(self, value, None)

    def fail(self, error: Refused) -> "Reply":
        return Reply(self, None, Failure.of(error))


@dataclass(slots=True)
class Reply(Effect):
    to: ReplyTo[Any]
    value: Any
    failure: Failure | None


DISCARD: ReplyTo[Any] = ReplyTo()


@dataclass(frozen=True)
class Askable(Message, Generic[R]):
    """A message that is answered with an `R`."""

    reply_to: ReplyTo[R] = field(default=DISCARD, kw_only=True, repr=False, compare=False)

    def reply(self, value: R) -> Reply:
        return Reply(self.reply_to, value, None)

    def _types(self) -> tuple[Self, R]:  # type: ignore[override]
        raise NotImplementedError


class Asking(Protocol[M_co, R_co]):
    def _types(self) -> tuple[M_co, R_co]: ...


@dataclass(frozen=True)
class Answer(Message, Generic[R]):
    """How a `Request` or a `Pipe` ended. A subclass's own fields carry the context of the request."""

    internal = True

    value: R | None = field(default=None, kw_only=True)
    failure: Failure | None = field(default=None, kw_only=True)


def reply_type(message: Message) -> Any:
    """The `R` of an `Askable[R]`."""
    for cls in type(message).__mro__:
        for base in vars(cls).get("__orig_bases__", ()):
            if get_origin(base) is Askable:
                return get_args(base)[0]
    return Any


def added(default: R, *, formerly: object = MISSING) -> R:
    """The default of a field that a message gains after requests without it may have been answered.

    While the field has this value, the message counts as the same request as before, so a retry that crosses
    the deployment gets its first answer. For a field whose default changes, `formerly` is the old one.
    A class that moves its fields names the first ones in `former_order`, as they stood.
    """
    metadata = {"added": (default, formerly)}
    if isinstance(default, dict | list):
        return field(default_factory=default.copy, metadata=metadata)  # type: ignore[return-value]
    return field(default=default, metadata=metadata)


def as_requested(value: Any) -> Any:
    """What a retry must match: the message, without the `added` fields that it leaves at their defaults.

    Stored receipts hold a hash of its JSON, which must stay the same from release to release. So fields keep their
    first names and their declared order, and only sets and dicts are sorted.
    """
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, list):
        return list(map(as_requested, value))
    if (declared := _fields(value.__class__)) is None:
        return msgspec.Raw(msgspec.json.encode(value, order="deterministic"))
    requested = {}
    for name, hashed_as, default, formerly in declared:
        if (given := getattr(value, name)) != default:
            requested[hashed_as] = as_requested(given)
        elif formerly is not MISSING:
            requested[hashed_as] = formerly
    return requested


@cache
def _fields(cls: type) -> list[tuple[Any, ...]] | None:
    """For each field of a dataclass: its name, its first name, and the two arguments of its `added`."""
    if not is_dataclass(cls):
        return None
    declared = dict.fromkeys(getattr(cls, "former_order", ())) | {one.name: one for one in fields(cls)}
    return [
        (one.name, first_name(cls, one.name), *one.metadata.get("added", (MISSING, MISSING)))
        for one in declared.values()
        if one
    ]


def encode(value: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(value))


def decode(data: msgspec.Raw | bytes, cls: Any) -> Any:
    """It drops fields that the class lacks. Use `bodies.read` for what another release may have stored."""
    return msgspec.json.decode(data, type=cls)
