"""Finds the unfinished workflows that this code could not take to their end, and keeps it from being deployed."""

from collections.abc import Iterator
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models.signals import pre_migrate
from django.dispatch import receiver

from actors import bodies
from actors.declare.registry import ActorType, hosted
from actors.messages import Message
from actors.rollout.columns import Columns
from actors.rollout.objections import OutOfOrder
from actors.rollout.stranded import Search, Stranded
from actors.workflows.messages import Carried, Ended, Heard
from actors.workflows.model import Phase, Workflow


@Search.in_rows.append
def _in_rows(search: Search, actor_type: ActorType) -> Iterator[Stranded]:
    if not issubclass(actor_type.model, Workflow):
        return
    plan, unfinished = actor_type.model.plan, _unfinished(actor_type)

    def read_early(status: str, early: list[Heard]) -> None:
        for kept in early:
            plan.open(kept.name, kept.body)

    yield from _lacking_steps(search, actor_type)
    yield from search.among(actor_type.name, "workflow", unfinished, ["status", "early"], read_early)


@Search.in_messages.append
def _in_message(actor_type: ActorType, message: Message) -> None:
    if isinstance(message, Carried):
        actor_type.model.plan.open(message.name, message.body)
    elif isinstance(message, Ended):
        step = actor_type.model.plan.step(message.step)
        if step.on_done and isinstance(message.value, dict | list):
            bodies.read_parsed(message.value, step.result)


def _unfinished(actor_type: ActorType) -> Any:
    return actor_type.model._default_manager.exclude(status__in=[Phase.DONE, Phase.UNDONE])


def _lacking_steps(search: Search, actor_type: ActorType) -> Iterator[Stranded]:
    def read(status: str, current: str, finished: list[str], planned: list[str] | None = None) -> None:
        ahead = planned[planned.index(current) :] if planned and current and status == Phase.RUNNING else []
        for name in filter(None, [*finished, current, *ahead]):
            actor_type.model.plan.step(name)

    # Before `migrate`, the table may be missing, or be that of a release of the engine which kept no plan.
    stored = {name for name, _, _ in Columns(actor_type.model).stored}
    wanted = ["status", "current_step", "finished_steps", "planned_steps"]
    if columns := [name for name in wanted if name in stored]:
        yield from search.among(actor_type.name, "workflow", _unfinished(actor_type), columns, read)


@receiver(pre_migrate)
def _refuse_to_strand(app_config: Any, using: str, **kwargs: Any) -> None:
    if app_config.label != "actors" or using != DEFAULT_DB_ALIAS or connection.vendor != "postgresql":
        return
    workflows = [actor_type for actor_type in hosted.values() if issubclass(actor_type.model, Workflow)]
    if found := [f"\n  {one}" for actor_type in workflows for one in _lacking_steps(Search(), actor_type)]:
        raise OutOfOrder(
            f"This code could not finish some workflows:{''.join(found)}\nDeclare a renamed step with "
            '`@step(formerly="old_name")`, and keep a removed one as `@step(retired=True)` until they have ended.'
        )
