import pytest
import requests

from actors import testing
from actors.storage.pipeline import in_transaction
from config.celery import app
from orders.models import Shop
from orders.providers import errands
from tests.orders.auditing import faults
from tests.orders.cast import SHOP
from tests.orders.providers.world import World


@pytest.fixture
def shop(transactional_db):
    return Shop.objects.create(slug=SHOP, name="Acme", time_zone="Australia/Brisbane")


@pytest.fixture(autouse=True)
def tasks_run_at_once():
    """Beat's tasks send one for each shop."""
    app.set_current()  # An earlier test's worker may have made its own app the current one.
    app.conf.task_always_eager = app.conf.task_eager_propagates = True
    yield
    app.conf.task_always_eager = app.conf.task_eager_propagates = False


@pytest.fixture
def clock(shop):
    with testing.clock() as moved:
        yield moved


@pytest.fixture
def world(shop, clock, monkeypatch):
    """Every call of an SDK must go to a stand-in, from outside a transaction, and the books must end clean."""
    send, wrong = requests.Session.send, []

    def watched(session, request, **options):
        if in_transaction() or not request.url.startswith((f"{made.stripe.url}/", f"{made.easypost.url}/")):
            wrong.append(request.url)
            raise AssertionError(request.url)
        made.calls.append(request)
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", watched)
    # However busy the machine is, a request waits for its stand-in.
    monkeypatch.setattr(errands, "PATIENCE", 60)
    monkeypatch.setattr(errands, "run", errands.Errands().run)
    with World(clock) as made:
        yield made
    assert (wrong, faults()) == ([], [])


@pytest.fixture
def stripe(world):
    return world.stripe


@pytest.fixture
def easypost(world):
    return world.easypost
