import pytest

from tests.orders.auditing import faults
from tests.orders.warehouses.scene import open_two_locations


@pytest.fixture
def shop(shop):
    yield shop
    assert faults() == []


@pytest.fixture
def two(shop):
    return open_two_locations()
