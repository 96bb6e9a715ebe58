from functools import partial

import pytest

from tests.orders.auditing import faults
from tests.orders.money.till import Sale


@pytest.fixture
def sell(api):
    yield partial(Sale, api)
    assert faults() == []
