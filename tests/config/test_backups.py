import shutil

import pytest

from tests.config.conftest import installed

FILL = """
from orders.models import Shop, WebhookEndpoint
from orders import messages
from tests.orders import cast
shop = Shop.objects.create(slug="acme", name="Acme")
cast.paid(reference="1001")
print(WebhookEndpoint.objects.create(shop=shop, url="http://127.0.0.1:1/").secret)
"""
CARRY_ON = """
from orders.models import Order, WebhookEndpoint
from orders import messages
from tests.orders import cast
order = cast.send(Order.objects.get(key="1001"), messages.Ship())
print(WebhookEndpoint.objects.get().secret, order.status, order.history.count(), cast.place().id > order.id)
"""


@pytest.fixture(scope="module")
def backup(site):
    """Taken from a running server, with no PostgreSQL programs on PATH. Gives it with a secret that it holds."""
    site.env["PATH"] = str(site.folder)
    site.python("from orders.models import Shop; Shop.objects.all().delete()")
    secret = site.python(FILL)
    result = site.run("backup", "the backup")
    assert result.returncode == 0, result.stderr
    return site.folder / "the backup", secret


def test_a_restored_installation_carries_on_with_its_orders_history_and_secrets(backup, orderkeep):
    folder, secret = backup
    assert folder.stat().st_mode & 0o077 == 0
    restored = orderkeep.run("restore", folder)
    assert restored.returncode == 0, restored.stderr
    assert orderkeep.python(CARRY_ON) == f"{secret} SHIPPED 3 True"
    assert orderkeep.run("audit").returncode == 0
    assert "not empty" in orderkeep.run("restore", folder).stderr

    assert orderkeep.run("backup", "embedded").returncode == 0
    with installed() as another:
        assert another.run("restore", orderkeep.folder / "embedded").returncode == 0
        assert another.python("from orders.models import Order; print(Order.objects.count())") == "2"


def test_a_restore_that_cannot_work_says_why_and_leaves_nothing(backup, orderkeep):
    damaged = shutil.copytree(backup[0], orderkeep.folder / "damaged")
    dump = damaged / "database.dump"
    dump.write_bytes(dump.read_bytes()[:-2000])
    orderkeep.env["SECRET_KEY"] = "another"
    assert "another SECRET_KEY" in orderkeep.run("restore", backup[0]).stderr
    assert "pg_restore failed" in orderkeep.run("restore", damaged, "--without-key").stderr
    orderkeep.env["SECRET_KEY_FALLBACKS"] = (backup[0] / "secret_key").read_text()
    assert orderkeep.run("restore", backup[0]).returncode == 0


def test_a_backup_whose_key_is_lost_can_be_started_with_another(backup, orderkeep):
    orderkeep.env["SECRET_KEY"] = "another"
    assert orderkeep.run("restore", backup[0], "--without-key").returncode == 0
    orderkeep.up("--only=web")
    assert orderkeep.request("/readyz")[0] == 200


def test_a_backup_replaces_nothing_and_needs_a_database(backup, orderkeep):
    assert "exists already" in orderkeep.run("backup", backup[0]).stderr
    assert "There is no database" in orderkeep.run("backup", "new").stderr
