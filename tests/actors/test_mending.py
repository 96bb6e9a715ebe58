"""What a person does about a job that has failed takes effect at once, and keeps its stream in order."""

from datetime import timedelta

import pytest

from actors import Refused, RetryAfter
from actors.models import DeadLetter, OutboxJob
from actors.testing import drain
from tests.actors.cast import job, returning
from tests.actors.zoo.models import Counter

pytestmark = pytest.mark.usefixtures("commits")
LATER = RetryAfter("Later", timedelta(hours=1))


def failing_once(ran, name, error):
    def run(attempt, errors=[error]):  # noqa: B006
        if errors:
            raise errors.pop()
        ran.append(name)

    return job(run)


def test_trying_now_runs_the_job_and_those_behind_it_and_no_other_stream():
    ran = []
    Counter.ref("a").ask(returning(failing_once(ran, "first", LATER), job(lambda _: ran.append("second"))))
    Counter.ref("b").ask(returning(failing_once(ran, "other", LATER)))
    drain()
    OutboxJob.try_now([OutboxJob.objects.filter(key="a").first().stream])
    drain()
    assert ran == ["first", "second"]


def test_replayed_jobs_go_at_once_and_ahead_of_the_later_one_that_waits():
    ran = []
    errors = {"first": Refused(), "second": Refused(), "third": LATER}
    Counter.ref("a").ask(returning(*(failing_once(ran, name, error) for name, error in errors.items())))
    drain()
    assert [letter.replay() for letter in DeadLetter.objects.order_by("-id")] == [True, True]
    drain()
    assert ran == ["first", "second", "third"]


def test_a_replayed_job_does_not_start_beside_one_of_its_stream_that_is_running():
    ran = []

    def second(attempt):
        DeadLetter.objects.get().replay()
        drain()
        ran.append("second")

    Counter.ref("a").ask(returning(failing_once(ran, "first", Refused()), job(second)))
    drain()
    assert ran == ["second", "first"]
