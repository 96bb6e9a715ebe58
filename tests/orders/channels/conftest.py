import pytest

from actors import testing
from orders import channel_registry
from orders.models import Shop
from tests.orders.auditing import faults
from tests.orders.cast import SHOP, set_stock
from tests.orders.channels import scripted
from tests.orders.channels.world import STAND_INS, World


@pytest.fixture
def committed_shop(transactional_db, settings):
    """A store is never called in a transaction."""
    settings.WEBHOOKS_ALLOW_PRIVATE, settings.PUBLIC_URL = True, "http://127.0.0.1:8000"
    return Shop.objects.create(slug=SHOP, name="Acme", sender="orders@acme.example")


@pytest.fixture(params=STAND_INS)
def world(request, committed_shop):
    """Both sides have 20 mugs and 20 pots, and the books must end clean."""
    with STAND_INS[request.param]("key", "secret", "") as store, testing.clock() as clock:
        for sku in "MUG", "POT":
            store.set_stock(sku, 20)
            set_stock(sku, 20)
        yield World(store, clock)
    assert faults() == []


@pytest.fixture
def script(shop, monkeypatch):
    """A store whose every answer the test writes. It makes no call, so the test can roll back."""
    monkeypatch.setitem(channel_registry.KINDS, "scripted", "tests.orders.channels.scripted.Scripted")
    monkeypatch.setattr(scripted, "SCRIPTS", {})
    set_stock("MUG", 20)
    yield scripted.Script()
    assert faults() == []
