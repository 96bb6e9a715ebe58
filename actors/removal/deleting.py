"""Deletes actors, whether that is asked for or follows from `on_delete`. Django's collector finds what must go."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import msgspec
from django.apps import apps
from django.db import connection, models, transaction
from django.db.models.signals import post_delete, pre_delete

from actors.context import in_handler
from actors.declare.amending import Amend
from actors.declare.identity import feed_number
from actors.declare.registry import hosted
from actors.errors import DirectWrite, Failure, NotFound
from actors.messages import ReplyTo
from actors.models import (
    Actor,
    Appended,
    Checkpoint,
    Child,
    ChildNumbers,
    DeadLetter,
    FeedEvent,
    Ignored,
    Letter,
    OutboxJob,
    PendingEvent,
    Receipt,
    Timer,
)
from actors.storage import sql
from actors.storage.records import StoredOutcome
from actors.write import recording, wake
from actors.write.command import Command
from actors.write.path import execute

#: What stands in the feed in the place of a deleted actor's event. It is no actor's, so projections do not get it.
DELETED = "feed.deleted"
#: The `on_delete` rules that are carried out as a new version of the actor.
RELEASING = models.SET_NULL, models.SET_DEFAULT
_BATCH = 500


def delete(actors: Actor[Any] | models.QuerySet[Any]) -> int:
    """Delete them with their children, history, queues and events, all or none. Returns how many there were.

    Rows of other models that refer to them follow their own `on_delete`.
    """
    if isinstance(actors, Actor):
        actors = models.QuerySet(type(actors)).filter(pk=actors.pk)
    rows: models.QuerySet[Any] = models.QuerySet(actors.model.actor_type.model)
    # In the order in which the write path locks, so that the two cannot deadlock.
    wanted = rows.filter(pk__in=list(actors.values_list("pk", flat=True))).order_by("pk")
    with transaction.atomic():
        ids = list(wanted.select_for_update().values_list("pk", flat=True))
        for start in range(0, len(ids), _BATCH):
            rows.filter(pk__in=ids[start : start + _BATCH]).delete()
    return len(ids)


def follow_deletions() -> None:
    for actor_type in hosted.values():
        post_delete.connect(_forget, sender=actor_type.model)
        for field in actor_type.model._meta.concrete_fields:
            if field.is_relation and field.remote_field.on_delete in RELEASING:
                for related in _with_proxies(field.related_model):
                    pre_delete.connect(partial(_release, field), related, weak=False, dispatch_uid=str(field))


def _with_proxies(model: type[models.Model]) -> Iterable[type[models.Model]]:
    return (other for other in apps.get_models() if other._meta.concrete_model is model._meta.concrete_model)


def _release(field: Any, instance: models.Model, **kwargs: Any) -> None:
    """Take the reference out of each actor, before Django would do so with an UPDATE that leaves no history."""

    def let_go(actor: Actor[Any]) -> None:
        if getattr(actor, field.attname) == getattr(instance, field.target_field.attname):
            nulls = field.remote_field.on_delete is models.SET_NULL
            setattr(actor, field.attname, None if nulls else field.get_default())

    # From here on, no other actor can come to refer to it.
    models.QuerySet(type(instance)).filter(pk=instance.pk).select_for_update().exists()
    message = Amend(let_go, reason=f"Its {field.verbose_name} was deleted.")
    referring: models.QuerySet[Any] = models.QuerySet(field.model).filter(**{field.name: instance}).order_by("pk")
    found = list(referring.values_list("tenant", "pk"))
    for start in range(0, len(found), _BATCH):
        batch = found[start : start + _BATCH]
        for outcome in execute([Command(field.model, message, tenant=t, id=id, by="on_delete") for t, id in batch]):
            if not isinstance(outcome.error, NotFound):
                outcome.check()


def _forget(instance: Actor[Any], **kwargs: Any) -> None:
    """The row is deleted and so locked until the commit, which keeps the write path from adding to any of this."""
    if in_handler():
        raise DirectWrite("A handler cannot delete an actor. Have a job do it.")
    model, address = type(instance), instance.self_ref.address._asdict()
    for link in model._meta.get_fields(include_hidden=True):
        owned: Any = link.related_model
        if isinstance(link, models.ManyToOneRel) and issubclass(owned, Child | Appended) and _is_parent(link.field):
            models.QuerySet(owned).filter(**{link.field.name: instance.pk}).delete()
    model.history.filter(id=instance.pk).delete()
    gone = NotFound(f"This {model._meta.verbose_name} has been deleted.")
    _fail_waiting_asks(address, gone)
    for queue in Letter, Timer, OutboxJob, DeadLetter, Ignored, Checkpoint, ChildNumbers:
        queue.objects.filter(**address).delete()
    # Pending ones first. That waits for a sequencer which is moving one, and the second statement then finds it.
    events = {**address, "actor_id": feed_number(instance.pk)}
    PendingEvent.objects.filter(**events).delete()
    FeedEvent.objects.filter(**events).update(actor="", key="", actor_id=0, name=DELETED, body={})
    # The idempotency keys stay, or a late retry would start the actor again.
    refusal = msgspec.json.encode(StoredOutcome(failure=Failure.of(gone))).decode()
    Receipt.objects.filter(**address).update(key="", outcome=refusal)


def _is_parent(field: Any) -> bool:
    return bool(field.remote_field.on_delete is models.DO_NOTHING and not field.db_constraint)


def _fail_waiting_asks(address: dict[str, str], refusal: NotFound) -> None:
    """An actor whose `Request` is still in the mailbox might otherwise wait for ever."""
    asks = Letter.objects.filter(**address, body__reply_to__request__gt="").values_list("body__reply_to", flat=True)
    replies = [recording.route(msgspec.convert(to, ReplyTo[Any]).fail(refusal)) for to in asks]
    if calls := [statement([record]) for statement, record in replies]:
        sql.together(calls)
        wake.after_commit(connection, calls)
