import re
import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.config.installation import CHECKOUT


@pytest.fixture
def load(monkeypatch, tmp_path):
    def load(**variables):
        for name, value in {"ORDERKEEP_DATA": str(tmp_path / "data"), "SECRET_KEY": "", **variables}.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(str(CHECKOUT / "config/settings.py"))

    return load


def test_each_data_folder_has_its_own_private_secret(load, tmp_path):
    assert load()["SECRET_KEY"] == load()["SECRET_KEY"] != load(ORDERKEEP_DATA=str(tmp_path / "other"))["SECRET_KEY"]
    assert (tmp_path / "data/secret_key").stat().st_mode & 0o077 == 0


def test_a_production_host_needs_no_data_folder(load, tmp_path):
    settings = load(
        SECRET_KEY="$given",
        DATABASE_URL="postgres://shop:p%40ss@db.invalid:6432/orders?sslmode=require",
        CELERY_BROKER_URL="redis://broker.invalid/0",
        EMAIL_URL="smtp+tls://user:secret@mail.invalid:587",
    )
    database = settings["DATABASES"]["default"]
    assert (database["PASSWORD"], database["PORT"], database["OPTIONS"]["sslmode"]) == ("p@ss", "6432", "require")
    assert (settings["EMAIL_HOST"], settings["EMAIL_USE_TLS"]) == ("mail.invalid", True)
    assert "CELERY_BROKER_TRANSPORT" not in settings
    assert (settings["SECRET_KEY"], settings["DEBUG"]) == ("$given", False)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(("scheme", "secure"), [("https", True), ("http", False)])
def test_hosts_and_cookies_follow_the_public_url(load, scheme, secure):
    settings = load(ORDERKEEP_PUBLIC_URL=f"{scheme}://orders.example.com:8443/")
    assert "orders.example.com" in settings["ALLOWED_HOSTS"]
    assert settings["CSRF_TRUSTED_ORIGINS"] == [f"{scheme}://orders.example.com:8443"]
    assert settings["SESSION_COOKIE_SECURE"] == settings["CSRF_COOKIE_SECURE"] == secure


@pytest.mark.parametrize(
    ("name", "value"), [("DATABASE_URL", "mysql://shop:hunter2@db.invalid/x"), ("ORDERKEEP_PUBLIC_URL", "example.com")]
)
def test_a_malformed_url_is_named_without_its_password(load, name, value):
    with pytest.raises(ImproperlyConfigured, match=name) as error:
        load(**{name: value})
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "value"),
    [("ORDERKEEP_RATE_LIMIT", "many"), ("ORDERKEEP_KEEP_KEYS_DAYS", "3"), ("ORDERKEEP_TRUSTED_PROXIES", "nginx")],
)
def test_an_unusable_value_is_refused_by_name(load, name, value):
    with pytest.raises(ImproperlyConfigured, match=name):
        load(**{name: value})


def test_production_settings_pass_the_deployment_checks(orderkeep):
    check = ("check", "--deploy", "--fail-level=WARNING")
    assert "security.W008" in orderkeep.run(*check).stderr
    orderkeep.env["ORDERKEEP_PUBLIC_URL"] = "https://orders.example.com"
    assert orderkeep.run(*check).stdout == "System check identified no issues (2 silenced).\n"


def test_workers_on_one_host_claim_no_queue_by_its_name(load):
    assert load(CELERY_BROKER_URL="amqp://broker.invalid//")["CELERY_WORKER_ENABLE_REMOTE_CONTROL"] is False


def test_the_manual_lists_each_variable_once():
    read = re.findall(r'env\.\w+\("([A-Z_]+)"', (CHECKOUT / "config/settings.py").read_text())
    listed = re.findall(r"^\| `([A-Z_]+)` \|", (CHECKOUT / "docs/running.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(set(read))
