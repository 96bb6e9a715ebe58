import time

import pytest
from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from config.http.logins import first_password
from config.models import remember_key
from orders.api.throttles import client_address
from orders.models import Shop
from tests.orders.cast import Api, place


@pytest.mark.django_db
def test_health_check_needs_no_key_and_no_known_host(client):
    assert client.get("/healthz", headers={"Host": "probe.invalid"}).status_code == 200


def test_other_pages_refuse_an_unknown_host(client):
    assert client.get("/admin/login/", headers={"Host": "probe.invalid"}).status_code == 400


def test_a_full_disk_fails_the_health_check(client, db):
    connection.cursor().execute("set local temp_file_limit = 0")  # PostgreSQL then has no room for a scratch file.
    response = client.get("/healthz")
    assert (response.status_code, response.json()) == (503, {"status": "the database's disk is full"})


def test_a_host_with_another_secret_key_is_not_ready(client, db, settings):
    remember_key()
    settings.SECRET_KEY = "another"
    assert client.get("/readyz").json() == {"status": "wrong secret key"}


@pytest.mark.parametrize("page", ["auth/user", "orders/provideraccount", "orders/webhookendpoint", "orders/apikey"])
def test_a_page_leaves_no_cursor_to_a_later_transaction_which_pgbouncer_could_not_follow(admin_client, page):
    Shop.objects.create(slug="acme", name="Acme")
    cursors = []

    def note(execute, sql, params, many, context):
        cursors.append(getattr(context["cursor"].cursor, "name", None))
        return execute(sql, params, many, context)

    with connection.execute_wrapper(note):
        assert admin_client.get(f"/admin/{page}/add/").status_code == 200
    assert set(cursors) == {None}


def test_a_body_that_a_middleware_has_used_up_is_not_taken_for_an_empty_one(db, settings, client):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.reads_forms"]
    api, order = Api(Shop.objects.create(slug="acme", name="Acme")), place()
    headers = {"Authorization": f"Bearer {api.key}"}
    assert client.post(f"/api/v1/orders/{order.id}/accept/", {"version": 7}, headers=headers).status_code == 500
    assert api.get(f"orders/{order.id}/").json()["status"] == "NEW"


def reads_forms(get_response):
    def middleware(request):
        request.form = request.POST
        return get_response(request)

    return middleware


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
def test_only_our_own_proxies_are_believed_about_the_client(rf, peer, forwarded, client):
    assert client_address(rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == client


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

    def test_a_first_password_that_went_to_a_log_works_for_an_hour(self, log_in, monkeypatch):
        logged, seen = first_password(lasting=False), first_password(lasting=True)
        User.objects.create_superuser("logged", password=logged)
        User.objects.create_superuser("seen", password=seen)
        assert log_in("logged", logged).status_code == 302
        later = time.time() + 3601
        monkeypatch.setattr(time, "time", lambda: later)
        assert log_in("logged", logged).status_code == log_in("logged", logged[:-10] + "9" * 10).status_code == 200
        assert log_in("seen", seen).status_code == 302

    def test_a_script_can_check_a_password(self, log_in):
        assert authenticate(username="ada", password="right").username == "ada"
