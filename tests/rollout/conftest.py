import json
import os
import secrets
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

from benchmarks.harness import database
from tests.orders.conftest import api, other_shop, shop  # noqa: F401

CHECKOUT = Path(__file__).resolve().parents[2]


class Process:
    """Call it with a line of Python for `desk/process.py`."""

    def __init__(self, popen):
        self.popen, self.pid = popen, popen.pid

    def __call__(self, code):
        print(code, file=self.popen.stdin, flush=True)
        return json.loads(self.popen.stdout.readline())

    def end(self):
        self.popen.stdin.close()
        assert self.popen.wait() == 0


class Install:
    """A database and a folder of migrations, on which any release of the desk can run."""

    def __init__(self, url, folder, exits):
        self.url, self.migrations, self.exits = url, folder / "desk_migrations", exits
        self.env = os.environ | {
            "DATABASE_URL": url,
            "DJANGO_SETTINGS_MODULE": "tests.rollout.desk.settings",
            "PYTHONPATH": os.pathsep.join([str(CHECKOUT), str(folder)]),
        }
        self.migrations.mkdir()
        (self.migrations / "__init__.py").touch()

    def spawn(self, release, *arguments, **pipes):
        env = self.env | {"RELEASE": release}
        popen = subprocess.Popen([sys.executable, *arguments], env=env, text=True, stdout=subprocess.PIPE, **pipes)
        self.exits.enter_context(popen)
        self.exits.callback(popen.kill)
        return popen

    def begin(self, release, command):
        return self.spawn(release, "-m", "django", *command.split(), stderr=subprocess.STDOUT)

    def run(self, release, command, code=0):
        popen = self.begin(release, command)
        output = popen.communicate()[0]
        assert (popen.returncode, "Traceback" in output) == (code, False), output
        return output

    def refuse(self, release, command):
        return self.run(release, command, code=1)

    def migrate(self, release):
        self.run(release, "makemigrations")
        return self.run(release, "migrate")

    def start(self, release):
        return Process(self.spawn(release, "-m", "tests.rollout.desk.process", stdin=subprocess.PIPE))

    def connect(self):
        return self.exits.enter_context(psycopg.connect(self.url))

    def sql(self, statement):
        with psycopg.connect(self.url, autocommit=True) as db:
            cursor = db.execute(statement)
            return [row[0] for row in cursor] if cursor.description else None


@pytest.fixture
def install(django_db_setup, tmp_path):
    with database(os.environ["DATABASE_URL"], f"test_desk_{secrets.token_hex(6)}") as url, ExitStack() as exits:
        yield Install(url, tmp_path, exits)
