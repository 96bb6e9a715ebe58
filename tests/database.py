"""A pytest plugin that gives each run a database and a data folder of its own.

They are named in the environment before the settings load, so processes that tests start find them too.
"""

import gc
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psycopg
import pytest

from benchmarks.harness import database, database_url
from config.embedded.lease import lease
from config.embedded.server import Server

# A parallel run's workers inherit the DATABASE_URL that is set below, and each needs the one that the user gave.
if "PYTEST_XDIST_WORKER" not in os.environ:
    os.environ["ORDERKEEP_TEST_SERVER"] = os.environ.get("DATABASE_URL", "")
GIVEN_URL = os.environ["ORDERKEEP_TEST_SERVER"]
NAME = f"test_orderkeep_{secrets.token_hex(6)}"
#: Tests kill processes and never the machine, so whatever has reached the kernel is safe.
NO_FSYNC = "alter system set fsync = off"
SERVER = pytest.StashKey[Server]()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    gc.set_threshold(50_000)  # At the default, a tenth of a run goes into collecting garbage.
    folder = Path(tempfile.mkdtemp(prefix="orderkeep-test-"))
    folder.chmod(0o711)  # Under root, PostgreSQL runs as another account.
    early_config.add_cleanup(lambda: shutil.rmtree(folder))
    os.environ.setdefault("ORDERKEEP_TEST_SHARED", str(folder))  # The same for all processes of a parallel run.
    server = early_config.stash[SERVER] = Server(folder)
    os.environ["ORDERKEEP_DATA"] = str(folder)
    os.environ["DATABASE_URL"] = database_url(GIVEN_URL or server.url, NAME)
    for name in ("DATABASE_DIRECT_URL", "CELERY_BROKER_URL", "EMAIL_URL"):  # They would lead to real servers.
        os.environ.pop(name, None)


def skip_the_disk(url: str) -> None:
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute(NO_FSYNC)
        owner.execute("select pg_reload_conf()")


@contextmanager
def empty_database(config: pytest.Config) -> Iterator[None]:
    server = config.stash[SERVER]
    with nullcontext() if GIVEN_URL else lease(server), database(GIVEN_URL or server.url, NAME) as url:
        if not GIVEN_URL:
            skip_the_disk(server.url)
        # No test on this database crashes its server, so none needs a commit to wait for the disk.
        with psycopg.connect(url, autocommit=True) as owner:
            owner.execute(f"alter database {NAME} set synchronous_commit = off")
        yield
