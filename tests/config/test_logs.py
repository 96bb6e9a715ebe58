import io
import json
import logging

import pytest
from celery import shared_task
from django.db import IntegrityError, connection

from actors import Command, execute
from actors.models import DeadLetter, OutboxJob
from actors.testing import drain
from actors.tracing import caused_by, request_id
from config.runtime.logs import JsonLines
from orders import messages
from orders.models import Shop
from tests.orders.cast import SHOP, place

PERSONAL = "ada@example.com"


@pytest.fixture
def lines():
    """Gives what has been logged, as it would be written."""
    handler = logging.StreamHandler(stream := io.StringIO())
    handler.setFormatter(JsonLines())
    logging.getLogger().addHandler(handler)
    yield lambda: [json.loads(line) for line in stream.getvalue().splitlines()]
    logging.getLogger().removeHandler(handler)


@pytest.fixture
def shop(db):
    return Shop.objects.create(slug=SHOP, name="Acme")


def test_a_database_error_is_logged_by_its_constraint_and_not_by_its_row(lines, db):
    with pytest.raises(IntegrityError, match=f"Failing row contains .{PERSONAL}") as raised, connection.cursor() as c:
        c.execute("create table people (email text constraint no_mail check (email = ''))")
        c.execute("insert into people values (%s)", [PERSONAL])
    logging.getLogger("orders").error("It failed: %s", raised.value, exc_info=raised.value)
    logging.getLogger("orders").error(raised.value)
    assert lines()[0]["message"] == "It failed: CheckViolation 23514 people no_mail"
    assert __file__ in lines()[0]["exceptions"][0]["frames"][0]
    assert PERSONAL not in str(lines())


@shared_task
def fail():
    raise ValueError(PERSONAL)


def test_a_failed_task_is_logged_without_its_exceptions_text(lines):
    fail.apply()
    assert "raised unexpected: ValueError" in lines()[0]["message"]
    assert PERSONAL not in str(lines())


def test_commands_in_one_commit_keep_their_own_request_ids(shop):
    commands = []
    for reference in "first", "second":
        order = place(reference=reference)
        with caused_by(f"paying-{reference}"):
            commands.append(Command(type(order), messages.Pay(order.total), tenant=SHOP, id=order.id))
    with caused_by("whoever-commits"):
        execute(commands)
        assert request_id.get() == "whoever-commits"
    assert set(OutboxJob.objects.values_list("key", "request_id")) == {(r, f"paying-{r}") for r in ("first", "second")}


def test_a_request_id_follows_a_message_into_its_failing_job_and_that_jobs_replay(shop, settings, clock, lines):
    settings.EMAIL_BACKEND = "no.such.Backend"
    order = place()
    with caused_by("the-request"):
        order.self_ref.tell(messages.Pay(order.total))
    for _ in range(100):
        drain()
        clock.advance(days=1)
    assert {line["request_id"] for line in lines()} == {"the-request"}
    assert "gave up" in lines()[-1]["message"]
    DeadLetter.objects.get().replay()
    assert OutboxJob.objects.get().request_id == "the-request"
