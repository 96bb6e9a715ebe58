"""Actors that are put in place as they stand, with no handler: by `loaddata`, or by a test."""

from typing import Any

from django.db import connection, models
from django.db.models.signals import post_save, pre_save

from actors.context import now
from actors.declare.registry import hosted
from actors.errors import DirectWrite
from actors.models import Actor, Letter
from actors.storage.actor_sql import SKIP_LETTER_IDS


def record_start(actor: Actor[Any], command: str) -> None:
    """Give a row that has just been stored the first version of its history."""
    model = actor.actor_type.model
    values = models.QuerySet(model).filter(pk=actor.pk).values(*actor.actor_type.table.names).get()
    model.history.model.objects.create(**values, history_date=now(), history_type="+", history_command=command)


def accept_fixtures() -> None:
    for actor_type in hosted.values():
        pre_save.connect(_before_loading, sender=actor_type.model)
        post_save.connect(_after_loading, sender=actor_type.model)
    post_save.connect(_after_loading_letter, sender=Letter)


def _before_loading(instance: Actor[Any], raw: bool, **kwargs: Any) -> None:
    """The machine's trigger lets a row start in any state only if it is marked as forced, so it is for a moment."""
    if not raw:
        return
    if models.QuerySet(type(instance)).filter(pk=instance.pk, version__gt=instance.version).exists():
        raise DirectWrite(f"{instance._meta.label} {instance.pk} has changed since this fixture. Load it afresh.")
    # A fixture that was written by hand, or before the model became an actor, has no key and brings no history.
    by_hand = not instance.key
    if by_hand:
        identity = instance.actor_type.identity
        tenant = identity.tenant_field and instance.serializable_value(identity.tenant_field)
        instance.tenant = instance.tenant or str(tenant or "")
        instance.key = str(instance.serializable_value(identity.key_field or "id"))
    instance.created_at, instance.updated_at = instance.created_at or now(), instance.updated_at or now()
    vars(instance)["_loading"] = by_hand, instance.forced_version
    instance.forced_version = instance.version


def _after_loading(instance: Actor[Any], raw: bool, **kwargs: Any) -> None:
    if raw:
        by_hand, instance.forced_version = vars(instance).pop("_loading")
        if by_hand:
            type(instance).history.filter(id=instance.pk).delete()
            record_start(instance, "loaddata")
        else:
            models.QuerySet(type(instance)).filter(pk=instance.pk).update(forced_version=instance.forced_version)


def _after_loading_letter(instance: Letter, raw: bool, **kwargs: Any) -> None:
    """`loaddata` resets only the sequences of primary keys. New letters must come after the loaded ones."""
    if raw:
        with connection.cursor() as cursor:
            cursor.execute(SKIP_LETTER_IDS, [instance.id])
