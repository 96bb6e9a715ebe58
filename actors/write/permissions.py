"""Holds the user who sent a command to the `permission` of its `@transition`."""

from typing import Any, cast

from django.contrib.auth import get_user_model
from django.utils.functional import SimpleLazyObject

from actors.declare.machine import transitions_of
from actors.messages import Message
from actors.write.command import User


def permits(actor: Any, message: type[Message], user: User) -> bool:
    """True also where no transition takes the message now, which is refused for that reason instead."""
    status = getattr(actor, "status", None)
    handler = actor.actor_type.handlers.get(message, {}).get(status)
    transition = transitions_of(handler.call).get(status) if handler else None
    return transition is None or transition.has_perm(actor, cast(Any, user))


def stored_user(user_id: str | None) -> User:
    """The user who queued a letter, read only if a permission asks for them. One who is gone has no permissions."""

    def load() -> object:
        from django.contrib.auth.models import AnonymousUser  # A project without users cannot import this module.

        user = None if user_id is None else get_user_model()._default_manager.filter(pk=user_id).first()
        return user or AnonymousUser()

    return cast(User, SimpleLazyObject(load))
