"""A command that waits for consent: `Instead` puts it off, and `OnBehalf` sends it later."""

import pytest

from actors import Instead, OnBehalf, sender, sender_id
from actors.models import PendingEvent
from tests.actors.cast import batch, count, do, stored
from tests.actors.zoo.messages import Add, Added
from tests.actors.zoo.models import TooMuch

pytestmark = pytest.mark.django_db


def adding(amount, *effects, then=None):
    def handler(actor, msg):
        actor.count += amount
        actor.notes.append([sender(), sender_id()])
        if then:
            raise then
        return list(effects)

    return do(handler)


def later(message):
    return OnBehalf(message, by="ada", user_id=7, if_refused=lambda refusal: Add(100))


def test_instead_drops_what_the_handler_did_once_the_review_has_seen_it():
    reviewed = []
    batch(adding(5, Added(5), Instead(adding(1))), review=lambda actor, effects: reviewed.append(actor.count))
    assert (reviewed, count(), PendingEvent.objects.count()) == ([5, 1], 1, 0)


def test_a_message_on_behalf_has_its_own_sender():
    batch(adding(1, later(adding(10))), by="bob")
    assert (count(), stored().notes) == (11, [["bob", None], ["ada", "7"]])


def test_its_refusal_undoes_only_itself_and_its_crash_everything():
    outcomes = batch(adding(1, later(adding(10, then=TooMuch()))), adding(1, later(adding(10, then=KeyError()))))
    assert (count(), [type(outcome.error) for outcome in outcomes]) == (101, [type(None), KeyError])
