import pytest

from orders.models import Shop
from tests.orders.cast import SHOP, Api


@pytest.fixture
def shop(db):
    """A test that commits for real, or uses threads, also needs `django_db(transaction=True)`."""
    return Shop.objects.create(slug=SHOP, name="Acme", sender="orders@acme.example")


@pytest.fixture
def other_shop(db):
    return Shop.objects.create(slug="rival", name="Rival")


@pytest.fixture
def api(shop):
    return Api(shop)


@pytest.fixture
def mail_folder(settings, tmp_path):
    settings.EMAIL_BACKEND, settings.DATA_DIR = "orders.services.mail.FolderBackend", tmp_path
    return tmp_path / "mail"
