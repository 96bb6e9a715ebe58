from functools import partial

import pytest

from orders.services.audit import audit
from tests.orders.returns.counter import Purchase


@pytest.fixture
def sell(api):
    yield partial(Purchase, api)
    assert list(audit()) == []
