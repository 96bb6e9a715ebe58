"""Holds the user who sent a command to the `permission` of its `@transition`."""

from typing import Any, cast

from django.contrib.auth import get_user_model
from django.utils.functional import SimpleLazyObject

from actors.declare.handlers import Handler
from actors.declare.machine import transitions_of
from actors.errors import NotPermitted
from actors.write.command import User
from actors.write.slots import Instance


def check(handler: Handler, actor: Instance, user: User) -> None:
    transition = transitions_of(handler.call).get(getattr(actor, "status", None))
    if transition and not transition.has_perm(cast(Any, actor), cast(Any, user)):
        raise NotPermitted(f"This user may not {transition.name}.")


def stored_user(user_id: str | None) -> User:
    """The user who queued a letter, read only if a permission asks for them. One who is gone has no permissions."""

    def load() -> object:
        from django.contrib.auth.models import AnonymousUser  # A project without users cannot import this module.

        return get_user_model()._default_manager.filter(pk=user_id).first() or AnonymousUser()

    return cast(User, SimpleLazyObject(load))
