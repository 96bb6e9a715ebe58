"""The kinds of work that workers do. Each is a Celery task, which gives one lane a turn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from actors import feed, projector
from actors.workers import mailbox, outbox, recovery


class Lane(NamedTuple):
    """Work that waits for nothing outside it. For the outbox, that is one tenant's jobs for one destination."""

    task: str
    tenant: str = ""
    destination: str = ""
    #: The name of the jobs that go there, if it calls anything outside the database.
    job: str = ""


@dataclass(frozen=True)
class Duty:
    task: str
    #: Does a bounded amount of a lane's work, and returns how much. A turn repeats it until that is nothing.
    step: Callable[[Lane], int]
    waiting: Callable[[], Iterable[Lane]]
    #: How many turns one lane may have at once in one worker. A further one starts only if a backlog stays.
    most_turns: int = 1
    #: Seconds to wait after a small step, for work in which hundreds of rows cost about as much as one.
    rest: float = 0


duties: dict[str, Duty] = {}


def add_duty(
    task: str, step: Callable[[], int], is_due: Callable[[], object], most_turns: int = 1, rest: float = 0
) -> None:
    """For work inside the database, which has a single lane. Call it from an app's `ready`."""
    duties[task] = Duty(task, lambda lane: step(), lambda: [Lane(task)] if is_due() else [], most_turns, rest)


OUTBOX = "actors.outbox"

add_duty("actors.mailboxes", recovery.afterwards(mailbox.drain_mailboxes), mailbox.has_letters, most_turns=4)
add_duty("actors.timers", recovery.afterwards(mailbox.fire_timers), mailbox.has_timers_due, most_turns=4)
add_duty("actors.feed", feed.sequence_feed, feed.is_behind, rest=0.025)
add_duty("actors.projections", projector.project, projector.behind, rest=0.1)
duties[OUTBOX] = Duty(
    OUTBOX,
    lambda lane: outbox.drain_lane(lane.tenant, lane.destination, seconds=1),
    lambda: [Lane(OUTBOX, *lane) for lane in outbox.due_lanes()],
    most_turns=4,
)
