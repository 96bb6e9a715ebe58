import pytest

from orders.services.audit import audit


@pytest.fixture
def shop(shop):
    """In Berlin. Whatever a test loads, the audit must stay clean."""
    shop.time_zone = "Europe/Berlin"
    shop.save()
    yield shop
    assert list(audit()) == []
