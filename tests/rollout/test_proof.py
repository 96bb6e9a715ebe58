"""What the system checks, the diagrams and the table test make of a faulty or unusual machine."""

from dataclasses import dataclass

import pytest
from django.test.utils import isolate_apps

from actors import Message, transition
from actors.checks import check_actors, check_model
from actors.declare import diagrams
from actors.declare.registry import hosted
from actors.models import Actor, StatusField, Timer
from actors.testing import check_table
from orders.models import Order
from tests.orders.cast import in_state, sample
from tests.orders.test_lifecycle import TABLE


@dataclass(frozen=True)
class Go(Message): ...


@dataclass(frozen=True)
class Late(Message): ...


@pytest.fixture
def define():
    """An actor that starts in A and ends in Z. `Go` makes the given moves."""

    def define(states, moves, asynchronous=False, **options):
        def go(self, msg: Go): ...
        async def go_later(self, msg: Go): ...

        status, handler = StatusField(states, initial="A", final=["Z"], **options), go_later if asynchronous else go
        for source, target in moves:
            handler = transition(status, source, target)(handler)
        return type("Trial", (Actor,), {"__module__": "examples.models", "status": status, "go": handler})

    with isolate_apps("examples"):
        yield define
    del hosted["examples.Trial"]


@pytest.mark.parametrize(
    ("states", "moves", "options", "fault", "hint"),
    [
        ("ABZ", ["AZ", "BZ"], {}, "B cannot be reached from A", "transition into B"),
        ("ABZ", ["AB"], {}, "B is a dead end", "list it in `final`"),
        ("AZ", ["AZ", "ZA"], {}, "leaves the final state Z", "out of `final`"),
        ("AZ", ["AZ", "QZ"], {}, "Q is not one of its states", "spelling"),
        ("AZ", ["*Z"], {}, "the source *", "Name each source"),
        ("AZ", ["AZ"], {"asynchronous": True}, "must be a plain function", "belongs in a Job"),
        ("AZ", ["AZ"], {"waiting": ["A"]}, "A is a waiting state with no deadline", "timer's message"),
        ("AZ", ["AZ"], {"waiting": {"A": Late}}, "A is a waiting state with no deadline", "transition out of A"),
    ],
)
def test_a_faulty_machine_fails_a_check_that_has_a_hint(define, states, moves, options, fault, hint):
    found = check_model(define(list(states), moves, **options))
    assert any(fault in error.msg and hint in error.hint for error in found), found


def test_a_sound_machine_passes(define):
    assert check_model(define(list("ABZ"), ["AB", "BZ"], waiting={"B": Go})) == check_actors() == []


def test_a_state_that_mermaid_cannot_spell_gets_an_alias(define):
    model = define(["A", "on hold", "note", "Z"], [("A", "on hold"), ("on hold", "note"), ("note", "Z")])
    drawn = [line.strip() for line in diagrams.mermaid(model.actor_type.machine)]
    assert {'state "on hold" as state_1', 'state "note" as state_2', "state_1 --> state_2: go"} <= set(drawn)


def test_the_table_fails_when_a_waiting_state_has_no_timer(shop):
    def without_timers(state):
        order = in_state(state)
        Timer.objects.all().delete()
        return order

    with pytest.raises(AssertionError, match="No timer will send payment_timeout in AWAITING_PAYMENT"):
        check_table(Order, TABLE, without_timers, sample, or_as_declared=True)
