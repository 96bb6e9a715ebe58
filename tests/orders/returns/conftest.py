from functools import partial

import pytest

from tests.orders.auditing import faults
from tests.orders.returns.counter import Purchase


@pytest.fixture
def sell(api):
    yield partial(Purchase, api)
    assert faults() == []
