"""Starting the stack takes seconds, so each test follows one installation through several events."""

import os
import re
import signal
import socket

import psycopg
import pytest

from tests.config.installation import wait_for

TASKS = """
from pathlib import Path
from celery import current_app, shared_task
from django.conf import settings
from django.contrib.auth.models import User

@shared_task
def tick():
    User.objects.count()
    Path("tick").write_text(f"{settings.PUBLIC_URL} {settings.DEMO}")

current_app.add_periodic_task(0.2, tick.s())
"""


@pytest.fixture
def next_tick(orderkeep):
    """Installs a user's app, and waits for its task to pass through beat, the broker, the worker and the database."""
    (orderkeep.folder / "clock").mkdir()
    (orderkeep.folder / "clock/tasks.py").write_text(TASKS)
    (orderkeep.folder / "config.py").write_text("raise ImportError('the working directory shadows the package')")
    orderkeep.env["ORDERKEEP_EXTRA_APPS"] = "clock"
    tick = orderkeep.folder / "tick"

    def wait():
        tick.unlink(missing_ok=True)
        return wait_for(lambda: tick.exists() and tick.read_text())

    return wait


def test_the_stack_starts_refuses_a_twin_heals_and_stops_on_ctrl_c(orderkeep, migrated, next_tick):
    up = orderkeep.up()
    assert next_tick() == f"http://127.0.0.1:{orderkeep.port} False"
    wait_for(lambda: f"ready at http://127.0.0.1:{orderkeep.port}/admin/" in orderkeep.output)
    assert "WARNING" not in orderkeep.output

    twin = orderkeep.run("up", f"--port={orderkeep.port}")
    assert twin.returncode == 1
    assert f"already running on {orderkeep.data} (process {up.pid}," in twin.stderr

    orderkeep.kill("config.runtime.roles", "worker")
    wait_for(lambda: "The worker process ended" in orderkeep.output)
    assert next_tick()

    [server] = orderkeep.processes("-D")
    server.kill()
    wait_for(lambda: set(orderkeep.processes("-D")) - {server})
    wait_for(orderkeep.is_healthy)
    assert next_tick()

    up.send_signal(signal.SIGINT)
    assert up.wait() == 0
    assert not orderkeep.processes()


@pytest.fixture
def hears_hangups():
    """Under nohup, the tests' children would inherit that SIGHUP is ignored."""
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, inherited)


def test_data_survives_kills_and_no_process_does(orderkeep, migrated, hears_hangups):
    orderkeep.up()
    [password] = re.findall(r"Password: (\S+)", orderkeep.output)
    secret = (orderkeep.data / "secret_key").read_text()

    wait_for(lambda: orderkeep.kill() or not orderkeep.processes())
    orderkeep.up().kill()
    wait_for(lambda: not orderkeep.processes())

    up = orderkeep.up()
    log_in = f"from django.contrib import auth; print(auth.authenticate(username='admin', password={password!r}))"
    assert orderkeep.python(log_in) == "admin"
    assert orderkeep.output.count("Password:") == orderkeep.output.count("works for one hour") == 1
    assert (orderkeep.data / "secret_key").read_text() == secret

    up.send_signal(signal.SIGHUP)
    assert up.wait() == 0
    assert not orderkeep.processes()


def test_without_its_secret_key_it_refuses_to_start_until_the_key_is_back_or_given_up(orderkeep, migrated):
    def starts():
        (up := orderkeep.up("--only=web")).terminate()
        return up.wait() == 0

    assert starts()
    key = (orderkeep.data / "secret_key").read_text()
    (orderkeep.data / "secret_key").unlink()
    for role in "web", "worker":
        refused = orderkeep.run("up", f"--only={role}", f"--port={orderkeep.port}")
        assert (refused.returncode, f"{orderkeep.data}/secret_key" in refused.stderr) == (1, True)
    orderkeep.env["SECRET_KEY_FALLBACKS"] = key
    assert starts()
    orderkeep.env |= {"SECRET_KEY_FALLBACKS": "", "SECRET_KEY": "a third key"}
    assert "accept_new_key" in orderkeep.run("up", "--only=beat").stderr
    assert orderkeep.run("accept_new_key").returncode == 0
    assert starts()


def test_a_taken_port_is_named(orderkeep):
    with socket.create_server(("127.0.0.1", orderkeep.port)):
        result = orderkeep.run("up", f"--port={orderkeep.port}")
    assert result.returncode == 1
    assert f"Port {orderkeep.port} is already in use" in result.stderr


def test_an_unreachable_database_is_named(orderkeep):
    orderkeep.env["DATABASE_URL"] = f"postgresql://postgres@127.0.0.1:{orderkeep.port}/orders"
    result = orderkeep.run("up", "--only=worker")
    assert result.returncode == 1
    assert result.stderr.startswith("CommandError: Cannot connect to the database")


@pytest.fixture
def outside_server(django_db_setup):
    """A connection to the tests' server, which has an empty database for the installation."""
    url = os.environ["DATABASE_URL"]
    with psycopg.connect(url, autocommit=True) as connection:
        name = f"{connection.info.dbname}_roles"
        connection.execute(f"CREATE DATABASE {name}")
        yield connection, name, url.replace(connection.info.dbname, name)
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.django_db
def test_roles_start_together_on_an_empty_outside_database(outside_server, orderkeep, next_tick):
    server, name, orderkeep.env["DATABASE_URL"] = outside_server
    roles = [orderkeep.start("up", "--only=worker"), orderkeep.start("up", "--only=beat"), orderkeep.up("--only=web")]

    assert next_tick()
    assert not (orderkeep.data / "postgres").exists()

    server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    server.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
    assert orderkeep.request("/healthz")[0] == 503
    server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert orderkeep.request("/healthz")[0] == 200

    for role in roles:
        role.terminate()
    assert [role.wait() for role in roles] == [0, 0, 0], orderkeep.output
