import pytest

from tests.orders.admin.staff import Staff


@pytest.fixture
def manager(shop):
    return Staff("manager", shop, name="mia")
