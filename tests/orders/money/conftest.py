from functools import partial

import pytest

from orders.services.audit import audit
from tests.orders.money.till import Sale


@pytest.fixture
def sell(api):
    yield partial(Sale, api)
    assert list(audit()) == []
