import pytest

from orders.services.audit import audit
from tests.orders.warehouses.scene import open_two_locations


@pytest.fixture
def shop(shop):
    yield shop
    assert list(audit()) == []


@pytest.fixture
def two(shop):
    return open_two_locations()
