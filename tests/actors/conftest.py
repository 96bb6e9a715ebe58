from contextlib import closing

import pytest
from django.db import connection

from actors import signals
from tests.actors.cast import sql
from tests.actors.celery import running_worker
from tests.actors.processes import Processes


@pytest.fixture
def commits(django_db_setup, django_db_blocker):
    """Real commits, as with `transactional_db`, whose flush of every table takes longer than these tests."""
    with django_db_blocker.unblock():
        yield
        tables = [name for name in connection.introspection.table_names() if name.startswith(("actors_", "zoo_"))]
        sql(";".join(f"delete from {name}" for name in tables if name != "actors_hostedtype"))


@pytest.fixture
def time(commits):
    from actors import testing

    with testing.clock() as clock:
        yield clock


@pytest.fixture
def worker(commits):
    with running_worker() as look:
        yield look


@pytest.fixture
def heard():
    """What observers were told, as (signal's name, key, message's name, class of error)."""
    told, names = [], {getattr(signals, name): name for name in ("refused", "crashed", "dead_lettered")}

    def observe(signal, address, name, error, **_):
        told.append((names[signal], address.key, name, type(error)))

    for signal in names:
        signal.connect(observe)
    yield told
    for signal in names:
        signal.disconnect(observe)


@pytest.fixture
def processes(commits, tmp_path):
    with closing(Processes(tmp_path)) as started:
        yield started
