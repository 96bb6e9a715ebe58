"""The base models: an actor, and a row that belongs to one."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NoReturn, Self, TypeVar
from uuid import UUID

from django.db import connection, models
from django.db.backends.utils import truncate_name
from django.db.models.fields.related_descriptors import ReverseManyToOneDescriptor
from django.db.models.signals import class_prepared
from django.dispatch import receiver
from django.utils.functional import cached_property
from django_fsm import FSMField

from actors.client.refs import Ref
from actors.declare.machine import StatusField
from actors.declare.registry import ActorType, hosted
from actors.errors import DirectWrite, Refused
from actors.messages import Effects, Message
from actors.models import history
from actors.storage.constraints import LegalMoves, known_states
from actors.storage.rows import table_of
from actors.write.versions import FORCED

M = TypeVar("M", bound=Message)
T = TypeVar("T", bound=models.Model)

if TYPE_CHECKING:

    class _Takes(Generic[M]): ...

else:
    # Migrations list a model's bases, and cannot rebuild one that is Generic.
    _Takes = {M: object}


def _refuse(self: object, *args: Any, **kwargs: Any) -> NoReturn:
    raise DirectWrite(
        "Actors and their children change only through messages. Use `ask`, `tell` or `execute`. "
        "To delete one use `actors.removal.delete`, and to make one in a test `actors.testing.make`."
    )


class ReadOnlyQuerySet(models.QuerySet[T]):
    update = delete = bulk_create = bulk_update = _refuse


class _ReadOnlyReverse(ReverseManyToOneDescriptor):  # type: ignore[type-arg]
    """`user.tickets.add(ticket)` would update the ticket through Django's base manager, which is never ours."""

    @cached_property
    def related_manager_cls(self) -> Any:
        return type("RelatedManager", (super().related_manager_cls,), {"add": _refuse})


class _Guarded(models.Model):
    objects: ClassVar[models.Manager[Self]] = ReadOnlyQuerySet.as_manager()

    class Meta:
        abstract = True

    save = save_base = delete = _refuse

    def __init__(self, *args: Any, **values: Any) -> None:
        if args or not table_of(self.__class__).initialise(self, values):
            super().__init__(*args, **values)


class Child(_Guarded):
    """A row that changes only under its actor's lock. Give it a `parent`, and list it in the actor's `Children`."""

    id = models.BigIntegerField(primary_key=True, editable=False)

    class Meta:
        abstract = True


class Appended(_Guarded):
    """A row that a handler adds with `Append`, and that is never changed. It brings its own primary key."""

    #: The actor's version that added it.
    version = models.BigIntegerField(editable=False)

    class Meta:
        abstract = True


class Actor(_Guarded, _Takes[M]):
    """A row that handles one message at a time. `M` is the union of the messages that it takes."""

    id = models.BigAutoField(primary_key=True)
    tenant = models.TextField(db_collation="C", editable=False)
    key = models.TextField(db_collation="C", editable=False)
    version = models.BigIntegerField(default=0, editable=False)
    #: The version at which the status was set past the machine, by an import or a state migration.
    forced_version = models.BigIntegerField(null=True, editable=False)
    created_at = models.DateTimeField(editable=False)
    updated_at = models.DateTimeField(editable=False)

    #: The name in queues and refs. By default `app_label.Model`; set it before renaming the model.
    stored_name: ClassVar[str]
    #: A unique field that never changes, and whose value is the key: "id", for instance. A new actor gets it filled in.
    key_field: ClassVar[str | None] = None
    #: Likewise for the tenant, such as a foreign key to an organisation.
    tenant_field: ClassVar[str | None] = None
    #: The history's table, if django-simple-history's usual name for it is taken.
    history_table: ClassVar[str | None] = None
    #: Seconds that an ask waits, unless the call says otherwise.
    ask_timeout: ClassVar[float] = 10
    #: Seconds after which a handler that is still running has failed.
    handler_timeout: ClassVar[float] = 20
    mailbox_limit: ClassVar[int | None] = None
    #: What an ask does at a full mailbox. A tell is always refused.
    when_full: ClassVar[Literal["refuse", "wait"]] = "refuse"
    #: How often a queued message is tried before it is parked.
    max_attempts: ClassVar[int] = 5
    #: What a second creation is refused with, if not `AlreadyStarted`.
    already_started: ClassVar[type[Refused] | None] = None

    actor_type: ClassVar[ActorType]
    history: ClassVar[Any]

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.key

    def __class_getitem__(cls, messages: object) -> type[Self]:
        return cls

    @classmethod
    def ref(
        cls, key: str | int | UUID, *, tenant: str | int | UUID = "", initial: dict[str, Any] | None = None
    ) -> Ref[M]:
        """The actor with this key. It starts on first use, from its defaults and from `initial`."""
        ref: Ref[M] = Ref(cls.actor_type.name, str(key), str(tenant))
        return ref.starting_with(**cls.actor_type.by_column(initial)) if initial else ref

    @classmethod
    def new_key(cls) -> str:
        """A key that no actor has yet, for a type whose `key_field` is its id."""
        return cls.actor_type.identity.new_key()

    @property
    def self_ref(self) -> Ref[M]:
        return self.ref(self.key, tenant=self.tenant)

    @classmethod
    def backoff(cls, attempts: int) -> timedelta:
        """The pause after a queued message has failed so many times. Its key waits meanwhile."""
        return timedelta(seconds=0.1 * 2**attempts)

    def around_handler(self, handler: Callable[..., Effects | None], message: Any, *needed: Any) -> Effects | None:
        """Runs each handler, with its transition and hooks. Override it for what must follow every one of them."""
        return handler(self, message, *needed)

    def changed_by_another(self, before: Any) -> Effects:
        """The events and jobs to follow when a handler that `needs` this actor has changed it from `before`."""
        return []

    def force_status(self, status: str) -> None:
        """In a handler, set the status past the machine. The version is marked as forced in the history."""
        vars(self)["status"], self.forced_version = str(status), FORCED

    def as_of(self, *, version: int | None = None, time: datetime | None = None) -> Self:
        """The actor and its children as they stood then. Raises `DoesNotExist` if it did not yet."""
        past: Self = history.as_of(self, version, time)
        return past

    @classmethod
    def at_versions(cls, wanted: list[tuple[Any, int]], *, tenant: str = "") -> list[Self | None]:
        """`as_of` for many pairs of an id and a version, in one round trip. It gives None for one that is not there."""
        return history.at_versions(cls.actor_type, tenant, wanted) if wanted else []

    def refresh_from_db(self, using: str | None = None, fields: Any = None, from_queryset: Any = None) -> None:
        # django-fsm-2 refuses to assign a protected status that has a value, so it is taken away first.
        stale = ["status"] if self.actor_type.machine and (fields is None or "status" in fields) else []
        if fields is None:
            stale += ["_child_rows", *self.actor_type.children]
            fields = [field.attname for field in self._meta.concrete_fields]
        before = {name: vars(self).pop(name) for name in stale if name in vars(self)}
        try:
            super().refresh_from_db(using, fields, from_queryset)
        except BaseException:
            vars(self).update(before)
            raise

    def clean_fields(self, exclude: Any = None) -> None:
        engine_fields = (field.name for field in self._meta.concrete_fields if not field.editable)
        super().clean_fields({*(exclude or ()), *engine_fields})


@receiver(class_prepared)
def _guard_relations(sender: type[models.Model], **kwargs: Any) -> None:
    """Django gives the related models their accessors just after this signal."""
    if issubclass(sender, _Guarded):
        for field in sender._meta.local_fields:
            if isinstance(field, models.ForeignKey) and field.many_to_one:
                field.related_accessor_class = _ReadOnlyReverse  # type: ignore[attr-defined]


@receiver(class_prepared)
def _host(sender: type[models.Model], **kwargs: Any) -> None:
    """Register a new actor model, and give it its constraints and history.

    The constraints are not in `Actor.Meta`, because a subclass with a Meta of its own would silently lose them.
    """
    if not issubclass(sender, Actor) or sender._meta.proxy:
        return
    for field in sender._meta.fields:
        if type(field) is FSMField and field.name == "status" and field.has_default():
            StatusField.adopt(field, sender)
    _make_room_for_own_columns(sender)
    sender.actor_type = actor_type = ActorType(sender)
    hosted[actor_type.name] = actor_type

    def named(suffix: str) -> str:
        return truncate_name(f"{sender._meta.db_table}_{suffix}", connection.ops.max_name_length())

    constraints: list[models.BaseConstraint] = [models.UniqueConstraint(fields=["tenant", "key"], name=named("key"))]
    if machine := actor_type.machine:
        constraints += [
            known_states(named("states"), machine.states),
            LegalMoves(name=named("moves"), initial=machine.initial, moves=machine.moves),
        ]
    sender._meta.constraints = sender._meta.original_attrs["constraints"] = [*sender._meta.constraints, *constraints]
    # A model that still declares `HistoricalRecords` would fail on import, before `check` could say what to do.
    if not hasattr(sender, "save_without_historical_record"):
        history.register(sender, named("versions"))


def _make_room_for_own_columns(model: type[models.Model]) -> None:
    """An existing table may have a column called `version`. It keeps that, and the engine's gets another name."""
    for field in model._meta.fields:
        taken = any(other.column == field.column and other is not field for other in model._meta.fields)
        if taken and field.name in ("tenant", "key", "version"):
            field.db_column = field.column = f"actor_{field.name}"
