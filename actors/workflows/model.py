"""The workflow actor. Every move is a message on the write path, so a crash finds it where it was."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from datetime import datetime, timedelta
from functools import partial
from typing import Any, ClassVar, TypeVar, Union
from uuid import NAMESPACE_URL, uuid5

import msgspec
from django.db import Error as DatabaseError
from django.db import models
from django.db.models.signals import class_prepared
from django.dispatch import receiver
from django_fsm import transition

from actors import bodies
from actors.declare.effects import CancelTimer, Ignore, Pipe, Record, Request, SetTimer, Then
from actors.declare.handlers import creates, receives
from actors.declare.machine import StatusField, on_enter
from actors.errors import Failure, IdempotencyKeyReused, NotYet, Refused, UnknownMessage, is_stored
from actors.messages import Effects, Message, encode
from actors.models import Actor, ValueField
from actors.signals import logger
from actors.storage.feed_sql import Published
from actors.workflows import messages as m
from actors.workflows.listener import listen
from actors.workflows.steps import Call, Plan, Run, Sleep, Step, Wait
from actors.write.recording import letter

M = TypeVar("M", bound=Message)
T = TypeVar("T")

_TIMER = "workflow.step"


class Phase(models.TextChoices):
    RUNNING = "RUNNING"
    DONE = "DONE"
    UNDOING = "UNDOING"
    UNDONE = "UNDONE"
    #: An undo has used up its attempts, and waits for `Retry`.
    STUCK = "STUCK"


class Workflow(Actor[M | m.Cancel | m.Retry]):
    """Runs its `step`s in order, once a `creates` handler or a `starts_on` method has started it."""

    status = StatusField(Phase, initial=Phase.RUNNING, final=[Phase.DONE, Phase.UNDONE])
    #: The names of the steps that it began with, in order. It takes these, whatever later code declares.
    planned_steps: Any = ValueField(list[str], default=list, editable=False)
    #: The step that is being done or undone.
    current_step = models.TextField(default="", editable=False)
    #: "answer", "time" or "message".
    waiting_for = models.TextField(default="", editable=False)
    #: The steps that have finished and are not undone.
    finished_steps: Any = ValueField(list[str], default=list, editable=False)
    #: Messages and events that came before the step that waits for them.
    early: Any = ValueField(list[m.Heard], default=list, editable=False)
    #: Why it failed or was cancelled.
    error = models.TextField(default="", editable=False)
    undo_error = models.TextField(default="", editable=False)
    undo_attempts = models.IntegerField(default=0, editable=False)
    undo_refusals = models.IntegerField(default=0, editable=False)

    #: A workflow that is still running after so long is cancelled.
    time_limit: ClassVar[timedelta | None] = None
    max_undo_attempts: ClassVar[int] = 5
    #: The actor types whose events count. By default, all.
    sources: ClassVar[Sequence[type[Actor[Any]]]] = ()
    plan: ClassVar[Plan]

    class Meta:
        abstract = True

    @classmethod
    def key_for(cls, event: Any, published: Published) -> str | None:
        """Which workflow an event is for, if any. By default, the one with the key of the actor that published it."""
        return published.key

    @classmethod
    def undo_backoff(cls, attempts: int) -> timedelta:
        return timedelta(seconds=min(4**attempts, 3600))

    # Forwards

    @creates
    def _trigger(self, msg: m.Triggered) -> Effects | None:
        event = self._open(msg)
        if event.stored_name not in self.plan.starters:
            raise UnknownMessage(f"{self.actor_type.name} does not start on {msg.name} in this version.")
        return self.plan.starters[event.stored_name](self, event)

    @on_enter(Phase.RUNNING)
    def _begin(self) -> Effects:
        self.planned_steps = list(self.plan.order)
        if self.time_limit is None:
            return [Then(m.Proceed())]
        late = m.Cancel("The time limit has passed.")
        return [SetTimer("workflow.limit", late, after=self.time_limit, while_in=Phase.RUNNING), Then(m.Proceed())]

    @receives(state=Phase.RUNNING)
    def _begin_step(self, msg: m.Proceed) -> Effects:
        for name in self._steps_ahead():
            if self.error:
                break
            self.current_step = name
            effects = self._attempt(partial(self._effects_of, self._step()))
            if isinstance(effects, Failure):
                self.error = str(effects)
            elif effects is not None:
                return effects
        return [Record(m.WorkflowFailed(self.current_step, self.error) if self.error else m.WorkflowDone())]

    def _steps_ahead(self) -> list[str]:
        if not self.planned_steps and self.current_step:
            # It began under a release of the engine that kept no plan. From here on it has that of this code.
            behind = list(dict.fromkeys([*self.finished_steps, self.current_step]))
            taken = {self.plan.step(name).name for name in behind}
            declared = list(self.plan.steps.values())
            later = {step.name: None for step in declared[declared.index(self._step()) :] if not step.retired}
            self.planned_steps = [*behind, *(name for name in later if name not in taken)]
        planned: list[str] = self.planned_steps
        return planned[planned.index(self.current_step) + 1 :] if self.current_step else planned

    def _effects_of(self, step: Step[Any]) -> Effects | None:
        match action := step.begin(self):
            case None:
                return None
            case Sleep(time):
                self.waiting_for = "time"
                return [_timer(m.Ended(self.current_step), time)]
            case Wait(timeout):
                if not step.awaits:
                    raise TypeError(f"Annotate what `{step.name}` waits for, as in `-> Wait[Paid]`.")
                self.waiting_for = "message"
                late = Failure.of(TimeoutError(f"No {' or '.join(step.awaits)} came in time."))
                then = m.Ended(self.current_step, failure=late) if action.required else m.Proceed()
                return self._take_early() or ([] if timeout is None else [_timer(then, timeout)])
        return self._send(action, None)

    @receives(state=Phase.RUNNING)
    def _end_step(self, msg: m.Ended) -> Effects:
        step, effects = self._step(), None
        if msg.failure is None:
            self.finished_steps.append(self.current_step)
            effects = self._attempt(partial(self._take_result, step, msg.value))
        if failure := msg.failure or (effects if isinstance(effects, Failure) else None):
            self.error = self.error or str(failure)
        self.waiting_for = ""
        return [*(effects if isinstance(effects, list) else ()), Then(m.Proceed())]

    def _take_result(self, step: Step[Any], value: Any) -> Effects | None:
        if step.on_done is None:
            return None
        if self.waiting_for == "message":
            return step.on_done(self, self._open(value))
        return step.on_done(self, bodies.read_parsed(value, step.result))

    @receives
    def _hear(self, msg: m.Heard) -> Effects:
        event = self._open(msg)
        name, reaction = event.stored_name, self.plan.reactions.get(event.stored_name)
        effects = (reaction and reaction(self, event)) or []
        if self.status == Phase.RUNNING:
            steps = [self.current_step] * (self.waiting_for == "message") + self._steps_ahead()
            wanted = sum(name in self.plan.step(step).awaits for step in steps)
            if wanted > sum(kept.name in event.stored_names for kept in self.early):
                self.early.append(msg)
                return [*effects, Then(m.CheckEarly())]
        return effects if reaction else [Ignore(f"No step is left that waits for {msg.name}.")]

    @receives
    def _check_early(self, msg: m.CheckEarly) -> Effects:
        return self._take_early() if self.waiting_for == "message" else []

    def _take_early(self) -> Effects:
        for kept in self.early:
            if any(kept.name in kind.stored_names for kind in self._step().awaits.values()):
                self.early.remove(kept)
                return [CancelTimer(_TIMER), Then(m.Ended(self.current_step, value=kept))]
        return []

    @receives(state=Phase.RUNNING)
    def _cancel(self, msg: m.Cancel) -> Effects:
        self.error = self.error or f"Cancelled: {msg.reason}"
        # An answer that it waits for brings the Proceed. If it waits for nothing, one is already on its way.
        return [CancelTimer(_TIMER), Then(m.Proceed())] if self.waiting_for in ("time", "message") else []

    @transition(field="status", source=Phase.RUNNING, target=Phase.DONE)
    def _done(self, event: m.WorkflowDone) -> None:
        self.current_step, self.waiting_for, self.early = "", "", []

    # Backwards

    @transition(field="status", source=Phase.RUNNING, target=Phase.UNDOING)
    def _failed(self, event: m.WorkflowFailed) -> Effects:
        self.waiting_for, self.early = "", []
        return [Then(m.Proceed())]

    @receives(state=Phase.UNDOING)
    def _begin_undo(self, msg: m.Proceed) -> Effects:
        while self.finished_steps:
            self.current_step = self.finished_steps[-1]
            effects = self._attempt(partial(self._undo_effects_of, self._step()))
            if effects is not None:
                return self._undo_failed(effects) if isinstance(effects, Failure) else effects
            self._forget_step()
        return [Record(m.WorkflowUndone())]

    def _undo_effects_of(self, step: Step[Any]) -> Effects | None:
        action = step.on_undo and step.on_undo(self)
        # The tries share an idempotency key, so an undo whose outcome is unknown cannot happen twice. A refusal is
        # stored under that key and would only be repeated, so the try after a refusal gets a new one.
        instance = f"{self.actor_type.name} {self.id} {self.created_at.timestamp()}"
        name = f"{instance} {self.current_step} {self.undo_refusals}"
        return None if action is None else self._send(action, str(uuid5(NAMESPACE_URL, name)))

    @receives(state=Phase.UNDOING)
    def _end_undo(self, msg: m.Ended) -> Effects:
        if msg.failure is None:
            self._forget_step()
            return [Then(m.Proceed())]
        error = msg.failure.exception()
        # A key counts as reused if the undo's message has changed since an earlier try, which may have succeeded.
        self.undo_refusals += is_stored(error) and not isinstance(error, IdempotencyKeyReused)
        return self._undo_failed(msg.failure)

    def _undo_failed(self, failure: Failure) -> Effects:
        self.undo_error, self.undo_attempts = str(failure), self.undo_attempts + 1
        if self.undo_attempts >= self.max_undo_attempts:
            return [Record(m.WorkflowStuck(self.current_step, self.undo_error))]
        self.waiting_for = "time"
        return [_timer(m.Proceed(), self.undo_backoff(self.undo_attempts))]

    def _forget_step(self) -> None:
        self.finished_steps.pop()
        self.undo_error, self.undo_attempts, self.undo_refusals = "", 0, 0

    @transition(field="status", source=Phase.UNDOING, target=Phase.UNDONE)
    def _undone(self, event: m.WorkflowUndone) -> None:
        self.current_step = self.waiting_for = ""

    @transition(field="status", source=Phase.UNDOING, target=Phase.STUCK)
    def _stuck(self, event: m.WorkflowStuck) -> None:
        self.waiting_for = ""

    @transition(field="status", source=Phase.STUCK, target=Phase.UNDOING)
    def _retry(self, msg: m.Retry) -> Effects:
        self.undo_attempts = 0
        if msg.skip:
            self._forget_step()
        return [Then(m.Proceed())]

    # Both ways

    def _step(self) -> Step[Any]:
        return self.plan.step(self.current_step)

    def _open(self, carried: m.Carried) -> Message:
        return self.plan.open(carried.name, carried.body)

    def _send(self, action: object, key: str | None) -> Effects:
        self.waiting_for, then = "answer", m.Ended(self.current_step)
        if isinstance(action, Call):
            letter(action.to, action.message, "")  # If it cannot be sent, raise while `_attempt` is watching.
            return [Request(action.to, action.message, then=then, timeout=None, idempotency_key=key)]
        if isinstance(action, Run):
            encode(action.job)
            return [Pipe(action.job, then=then, idempotency_key=key)]
        raise TypeError(f"`{self.current_step}` cannot do {action!r}.")

    def _attempt(self, work: Callable[[], T]) -> T | Failure:
        """Run the subclass's code. If it raises, that is its step's failure, and the fields are as they were."""
        before = deepcopy({name: vars(self)[name] for name in self.actor_type.table.names})
        try:
            return work()
        except (DatabaseError, NotYet):
            raise
        except Exception as error:
            if not isinstance(error, Refused):
                logger.warning("%s crashed at %s", self.self_ref.address, self.current_step, exc_info=error)
            vars(self).update(before)
            return Failure.of(error)


def _timer(message: Message, time: timedelta | datetime) -> SetTimer:
    return SetTimer(_TIMER, message, at=time) if isinstance(time, datetime) else SetTimer(_TIMER, message, after=time)


@receiver(class_prepared)
def _plan(sender: type[models.Model], **kwargs: Any) -> None:
    """Collect a workflow's steps, and give it a projection and a handler for what they wait for."""
    if not issubclass(sender, Workflow) or sender._meta.proxy:
        return
    sender.plan = plan = Plan(sender)
    if plan.events:
        listen(sender)
    if plan.messages:

        def awaited(self: Workflow[Any], msg: Message) -> Effects:
            return self._hear(m.Heard(msg.stored_name, msgspec.to_builtins(msg)))

        awaited.__annotations__["msg"] = Union[plan.messages]  # noqa: UP007
        sender.add_to_class("_awaited", receives(state=Phase.RUNNING)(awaited))
