import pytest
from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.db.migrations.recorder import MigrationRecorder

from config import limits


@pytest.mark.django_db
def test_health_check_needs_no_key_and_no_known_host(client):
    assert client.get("/healthz", headers={"Host": "probe.invalid"}).status_code == 200


def test_other_pages_refuse_an_unknown_host(client):
    assert client.get("/admin/login/", headers={"Host": "probe.invalid"}).status_code == 400


def test_static_files_are_served_without_being_collected(client):
    response = client.get("/static/admin/css/base.css")
    assert response.status_code == 200
    assert b"body" in response.getvalue()


def test_a_host_is_ready_only_while_all_of_its_migrations_are_applied(client, db):
    migrations = MigrationRecorder.Migration.objects
    migrations.create(app="orders", name="from_a_newer_release")
    assert client.get("/readyz").status_code == 200
    migrations.filter(app="actors").order_by("name").last().delete()
    assert client.get("/readyz").json() == {"status": "migrations not applied"}
    assert (client.get("/readyz").status_code, client.get("/healthz").status_code) == (503, 200)


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("192.0.2.1", "198.51.100.1", "192.0.2.1"),
        ("127.0.0.1", "198.51.100.1, 192.0.2.1", "192.0.2.1"),
        ("::ffff:127.0.0.1", "192.0.2.1,127.0.0.2", "192.0.2.1"),
        ("127.0.0.1", "nonsense", "127.0.0.1"),
        ("::1", "2001:db8::1:2:3:4", "2001:db8::"),
    ],
)
def test_only_our_own_proxies_are_believed_about_the_client(peer, forwarded, client):
    assert limits.client_address({"REMOTE_ADDR": peer, "HTTP_X_FORWARDED_FOR": forwarded}) == client


class TestLogins:
    @pytest.fixture
    def log_in(self, client, db):
        for name in "ada", "bob":
            User.objects.create_superuser(name, password="right")

        def log_in(username, password, address="192.0.2.1"):
            form = {"username": username, "password": password}
            return client.post("/admin/login/", form, headers={"X-Forwarded-For": address})

        return log_in

    def test_guessing_locks_out_only_that_name_at_that_address(self, log_in):
        guesses = [log_in("ada", "wrong", f"198.51.100.{n}, 192.0.2.1").status_code for n in range(10)]
        assert guesses == [200] * 9 + [429]
        locked = log_in("ada", "right")
        assert (locked.status_code, locked["Retry-After"]) == (429, "900")
        assert log_in("bob", "right").status_code == 302
        assert log_in("ada", "right", "192.0.2.2").status_code == 302

    def test_a_login_forgives_earlier_slips(self, log_in):
        attempts = [log_in("ada", password).status_code for password in (["wrong"] * 9 + ["right"]) * 2]
        assert 429 not in attempts

    def test_a_script_can_check_a_password(self, log_in):
        assert authenticate(username="ada", password="right").username == "ada"
