"""How a worker's threads are divided, with no database."""

import time
from contextlib import ExitStack

import pytest

from actors.workers.lanes import OUTBOX, Lane
from actors.workers.shares import Shares


def lane(tenant, job, number=0):
    return Lane(OUTBOX, tenant, f"{job} {number}", job)


@pytest.fixture
def shares():
    return Shares(128)


@pytest.fixture
def hang(shares):
    """Takes every turn that these lanes can get, and gives how many that is."""
    with ExitStack() as held:
        yield lambda lanes: sum(held.enter_context(shares.turn(one, 4)) for _ in range(5) for one in lanes)


def test_a_lane_has_only_so_many_turns_and_gives_them_back(shares, hang):
    with shares.turn(lane("a", "refund")) as admitted:
        assert (admitted, shares.admits(lane("a", "refund"))) == (True, False)
    assert hang([lane("a", "refund")]) == 4


def test_one_tenants_endpoints_leave_room_for_its_mail_and_for_others(shares, hang):
    assert hang([lane("a", "webhook", number) for number in range(50)]) == 32
    assert all(map(shares.admits, [lane("a", "mail"), lane("b", "webhook")]))


def test_one_kind_of_call_leaves_room_for_the_others(shares, hang):
    assert hang([lane(str(tenant), "refund") for tenant in range(200)]) == 64
    assert shares.admits(lane("0", "mail"))


def test_lanes_that_were_slow_leave_room_for_a_quick_one_of_their_kind(shares, hang):
    slow = [lane(str(tenant), "refund") for tenant in range(200)]
    for one in slow:
        shares.note_pace(one, time.monotonic() - 15)
    assert hang(slow) == 32
    assert shares.admits(lane("healthy", "refund"))


def test_outside_calls_together_leave_threads_for_mailboxes_and_timers(shares, hang):
    assert hang([lane(str(tenant), job) for tenant in range(100) for job in "abcde"]) == 112
    assert shares.admits(Lane("actors.timers"))
