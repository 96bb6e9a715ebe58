"""System checks, for what Django and django-fsm-2 allow in a model and an actor cannot have."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import django_fsm
from django.apps import apps
from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning
from django.db import connection, models
from simple_history.signals import pre_create_historical_record

from actors.adoption.checks import check_bypassed_code, check_fit, check_transitions_are_used
from actors.declare.machine import StatusField, When, methods, transitions_of
from actors.declare.registry import hosted
from actors.models.actor import Actor, Child, ReadOnlyQuerySet
from actors.removal.deleting import RELEASING
from actors.rollout.checks import check_shape

_HARMLESS_DELETES = (models.PROTECT, models.RESTRICT, models.DO_NOTHING)
#: For an actor's own row, `actors.removal` carries these out too.
_FOLLOWED_DELETES = (*_HARMLESS_DELETES, models.CASCADE, *RELEASING)
#: Seconds. At 30, the server ends a transaction that idles, and nobody would count that as the message's failure.
_LONGEST_HANDLER = 25


def check_actors(app_configs: Any = None, **kwargs: Any) -> list[CheckMessage]:
    found = list(_check_settings())
    for model in chain.from_iterable(config.get_models() for config in app_configs or apps.get_app_configs()):
        if issubclass(model, Actor | Child) and not model._meta.proxy:
            found += check_model(model)
    return found


def check_model(model: Any) -> list[CheckMessage]:
    found = [*_check_storage(model), *check_bypassed_code(model)]
    if issubclass(model, Actor) and not model._meta.parents:
        found += check_fit(model)
        faults = [*_check_handlers(model), *_check_machine(model)]
        # The shape of a machine says little while its handlers or the names of its states are wrong.
        found += faults or [*check_shape(model.actor_type), *check_transitions_are_used(model)]
        found += _check_history(model)
    return found


def _check_settings() -> Iterator[CheckMessage]:
    if connection.vendor != "postgresql":
        yield Error("Actors need PostgreSQL as the default database.", id="actors.E001")
    if not settings.USE_TZ:
        yield Warning("Handlers see times with a time zone, although USE_TZ is off.", id="actors.W001")


def _check_storage(model: type[models.Model]) -> Iterator[CheckMessage]:
    if model._meta.parents:
        hint = "Make them abstract, or refer to the parent by a OneToOneField."
        yield Error("An actor is one row, so it cannot inherit from a table.", hint, model, "actors.E002")
        return
    is_actor = issubclass(model, Actor)
    for field in [*model._meta.fields, *model._meta.many_to_many]:
        if field.many_to_many:
            if not is_actor:
                hint = "Put it on the actor, or keep the keys in a JSONField."
                yield Error("A child cannot have a many-to-many field.", hint, field, "actors.E003")
        elif getattr(field, "generated", False):
            hint = "Use a property, or set a plain field in the handlers."
            yield Error("A generated field cannot be written with its history.", hint, field, "actors.E004")
        elif field.remote_field and field.remote_field.on_delete not in (
            _FOLLOWED_DELETES if is_actor else _HARMLESS_DELETES
        ):
            text = "Deleting the related row would change this one outside the write path."
            yield Warning(text, "Use on_delete=PROTECT.", field, "actors.W002")
    for manager in model._meta.managers:
        if not isinstance(manager.get_queryset(), ReadOnlyQuerySet):
            hint = "Build it from actors.models.ReadOnlyQuerySet."
            yield Warning(f"The manager `{manager.name}` can write outside the write path.", hint, model, "actors.W003")


def _check_handlers(model: type[Actor[Any]]) -> Iterator[CheckMessage]:
    actor_type = model.actor_type
    if (other := hosted[actor_type.name].model) is not model:
        yield Error(f"{other._meta.label} is also stored as {actor_type.name!r}.", obj=model, id="actors.E005")
    if not 0 < model.handler_timeout <= _LONGEST_HANDLER:
        text = f"`handler_timeout` must be above 0 and at most {_LONGEST_HANDLER} seconds."
        yield Error(text, "Work that takes longer belongs in a Job.", model, "actors.E031")
    try:
        messages = actor_type.messages.values()
    except (TypeError, NameError) as error:
        hint = "Give each message one plain `def handler(self, msg: TheMessage)` a state. What awaits belongs in a Job."
        yield Error(str(error), hint, model, "actors.E006")
        return
    for message in messages:
        if not getattr(vars(message).get("__dataclass_params__"), "frozen", False):
            hint = "Decorate it with @dataclass(frozen=True)."
            yield Error(f"{message.__name__} is not a frozen dataclass.", hint, model, "actors.E007")


def _check_history(model: type[Actor[Any]]) -> Iterator[CheckMessage]:
    signal = pre_create_historical_record
    # A receiver for all senders may well be meant for other models.
    if signal.has_listeners(model.history.model) and not signal.has_listeners(object):
        hint = "Set `_change_reason` or `_history_user` in the handler, or use post_create_historical_record."
        yield Error("pre_create_historical_record is not sent for an actor.", hint, model, "actors.E032")


def _check_machine(model: type[Actor[Any]]) -> Iterator[CheckMessage]:
    for field in model._meta.fields:
        if isinstance(field, django_fsm.FSMFieldMixin) and not (
            isinstance(field, StatusField) and field.name == "status"
        ):
            column = "" if field.column == "status" else f', db_column="{field.column}"'
            hint = f'Write `status = FSMField(default="NEW"{column})`, or use actors.models.StatusField.'
            yield Error(
                "An actor's state must be text, have a default and be called `status`.", hint, field, "actors.E008"
            )
            return
    machine = model.actor_type.machine
    named: list[str] = (
        [machine.initial, *machine.final, *machine.waiting, *chain(*machine.groups.values())] if machine else []
    )
    for edge in machine.edges if machine else ():
        named += edge.source, edge.target or edge.source
        if machine and edge.source in machine.final and edge.target not in (None, edge.source):
            hint = f"Take {edge.source} out of that transition's sources, or out of `final`."
            yield Error(f"`{edge.handler}` leaves the final state {edge.source}.", hint, model, "actors.E009")
    for method in methods(model):
        named += chain(getattr(method, "receives_in", None) or (), *vars(method).get("enters", ()))
        named += chain(*vars(method).get("exits", ()))
        if any(transition.on_error is not None for transition in transitions_of(method).values()):
            text = f"`{method.__name__}` has `on_error`, but a handler that raises changes nothing."
            hint = (
                "Catch the exception in it and note that in a field. Then use target=When(succeeded, A, otherwise=B)."
            )
            yield Error(text, hint, model, "actors.E030")
        targets = [transition.target for transition in transitions_of(method).values()]
        if any(isinstance(target, django_fsm.State) and not isinstance(target, When) for target in targets):
            hint = "Use When(condition, state)."
            yield Error(f"`{method.__name__}` computes its target.", hint, model, "actors.E010")
    for state in sorted(set(named) - set(machine.states if machine else ())):
        if state in ("*", "+") or state.startswith("frozenset("):
            text = f"A transition has the source {state}, which names no state."
            hint = "Name each source, in a list, a tuple or a Group. A wildcard would also take in later states."
        else:
            text, hint = f"{state} is not one of its states.", "Correct its spelling, or add it to the StatusField."
        yield Error(text, hint, model, "actors.E011")
