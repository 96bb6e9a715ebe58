import pytest

from tests.orders.auditing import faults


@pytest.fixture
def shop(shop):
    """In Berlin. Whatever a test loads, the audit must stay clean."""
    shop.time_zone = "Europe/Berlin"
    shop.save()
    yield shop
    assert faults() == []
