import pytest

from tests.orders.month_end.books import Books


@pytest.fixture
def books(shop, clock):
    shop.time_zone = "Europe/Berlin"
    shop.save()
    return Books(shop, clock)


@pytest.fixture
def march(books):
    """See `Books.trade_until_april` for what was bought."""
    return books.trade_until_april()
