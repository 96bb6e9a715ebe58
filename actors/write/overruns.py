"""When a batch's handler has taken too long, and what becomes of its message."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from actors import watchdog
from actors.messages import Address
from actors.threads import write_off
from actors.write.batch import Batch, Running
from actors.write.command import Command, Outcome


class Relief(NamedTuple):
    """How a caller goes on without a thread that is stuck in a handler."""

    #: Is called on another thread, with that handler's actor and each command's outcome. Those left undone are `Busy`.
    take_over: Callable[[Address, list[Outcome]], None]
    #: Roll back as soon as a handler is slow, without blaming it. The caller then runs it apart from other actors'.
    impatient: bool


class Relieved(BaseException):
    """This thread's commands were handed to its `Relief`, and are no longer its to run or to answer."""


class HandlerWatch(watchdog.Watch[Running]):
    def __init__(
        self, batch: Batch, relief: Relief | None, rescue: Callable[[Running, TimeoutError | None], None]
    ) -> None:
        """`rescue` gets the message that was running, and its error unless it was merely slow."""
        super().__init__(batch.slots.db)
        self._batch, self._relief, self._rescue = batch, relief, rescue

    def running(self) -> Running | None:
        return self._batch.running if self._batch.chain else None

    def overrun(self, running: Running, seconds: float) -> None:
        name, slot, command = running
        limit = slot.type.model.handler_timeout
        # Past its ask's deadline it could not commit anyway.
        unwanted = self._relief and isinstance(name, Command) and command.deadline < time.monotonic()
        if seconds >= limit or unwanted:
            when = f"after {limit:g} seconds" if seconds >= limit else "when its caller stopped waiting"
            error = self.timeout(f"The handler of {slot.address} was still running {when}.")
            self.abandon(partial(self._rescue, running, error))
        elif self._relief and seconds >= watchdog.SLOW:
            if self._relief.impatient:
                self.abandon(partial(self._rescue, running, None))
            else:
                write_off(self.thread)
