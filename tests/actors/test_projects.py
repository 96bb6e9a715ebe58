"""The engine in other people's projects, from their models to running processes."""

import os
import subprocess
import sys
from uuid import uuid4

import pytest
from django.db import connection

from tests.actors.cast import sql
from tests.config.conftest import orderkeep  # noqa: F401
from tests.config.installation import CHECKOUT, wait_for

BANK = """
from dataclasses import dataclass
from django.db import models
from actors import Askable, Effects, receives
from actors.models import Actor


@dataclass(frozen=True)
class Deposit(Askable[int]):
    amount: int


class Account(Actor[Deposit]):
    balance = models.BigIntegerField(default=0)

    @receives
    def deposit(self, msg: Deposit) -> Effects:
        self.balance += msg.amount
        return [msg.reply(self.balance)]
"""
USE = """
import asyncio
from bank.models import *

savings = Account.ref("savings")
savings.tell(Deposit(2))
print(savings.ask(Deposit(3)), asyncio.run(savings.aask(Deposit(1))))
"""
LOAN = """
from actors import Message, Ref, transition
from actors.models import StatusField, ValueField

@dataclass(frozen=True)
class Sign(Message):
    pass

@dataclass(frozen=True)
class Void(Message):
    pass

class Loan(Actor[Sign | Void]):
    status = StatusField(["draft", "signed"], initial="draft", final=["signed"])
    account = ValueField(Ref[Deposit], default=Ref("bank.Account", "savings"))

    class Meta:
        ordering = ["key"]

    @transition(status, "draft", "signed")
    def sign(self, msg: Sign) -> Effects:
        return []
"""
VOID = """
    @transition(status, "draft", "void")
    def void(self, msg: Void) -> Effects:
        return []
"""
POST = """
import os, time
from datetime import timedelta
from pathlib import Path
from actors import Job, Message

@dataclass(frozen=True)
class Deliver(Job):
    lease = timedelta(seconds=2)

    def run(self, attempt):
        Path(f"try {attempt.number}").write_text(str(os.getpid()))
        while attempt.key == "slow" and not Path("go").exists():
            time.sleep(0.01)
        Path(f"sent {attempt.key}").touch()

@dataclass(frozen=True)
class Send(Message):
    pass

class Parcel(Actor[Send]):
    @receives
    def send(self, msg: Send):
        return [Deliver()]
"""
BARE = """
import os, sys
from psycopg.conninfo import conninfo_to_dict

sys.modules.update(dict.fromkeys(["orders", "config", "celery", "rest_framework"]))  # Importing them now fails.
options = conninfo_to_dict(os.environ["DATABASE_URL"])
del options["dbname"]
DATABASES = {{"default": {{"ENGINE": "django.db.backends.postgresql", "NAME": "{name}", "OPTIONS": options}}}}
INSTALLED_APPS = [*{apps}, "actors", "bank"]
"""


def write_app(folder, models):
    (folder / "bank").mkdir(exist_ok=True)
    (folder / "bank/__init__.py").touch()
    (folder / "bank/models.py").write_text(models)


@pytest.fixture
def bare(commits, tmp_path):
    """Sets up a project with these other apps, and gives a function that runs its commands."""
    name = f"{connection.settings_dict['NAME']}_{uuid4().hex[:6]}"
    sql(f"create database {name}")

    def manage(*args):
        env = os.environ | {"PYTHONPATH": str(CHECKOUT), "DJANGO_SETTINGS_MODULE": "bare"}
        command = [sys.executable, "-m", "django", *args]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
        return done.stdout.strip()

    def project(apps):
        (tmp_path / "bare.py").write_text(BARE.format(name=name, apps=apps))
        return manage

    yield project
    sql(f"drop database {name} with (force)")


def test_the_engine_works_in_a_project_with_no_other_app_and_migrations_follow_its_machine(bare, tmp_path):
    manage = bare([])
    for models in BANK + LOAN, BANK + LOAN.replace('"signed"]', '"signed", "void"]') + VOID:
        write_app(tmp_path, models)
        manage("makemigrations", "bank")
        manage("migrate")
    manage("makemigrations", "--check")
    manage("states", "enable", "bank.Loan", "void")
    sign = "Loan.ref('x').ask(Void()); loan = Loan.objects.get(); print(loan.status, loan.account.ask(Deposit(1)))"
    assert manage("shell", "--no-imports", "-v0", "-c", USE + sign) == "5 6\nvoid 7"


def test_with_django_auth_each_command_gets_a_permission(bare, tmp_path):
    manage = bare(["django.contrib.contenttypes", "django.contrib.auth"])
    write_app(tmp_path, BANK)
    manage("makemigrations", "bank")
    manage("migrate")
    show = "print(Permission.objects.get(codename='deposit_account').name)"
    assert manage("shell", "-v0", "-c", USE + show) == "5 6\nCan send deposit to account"


def test_a_users_app_runs_on_the_stack_and_its_jobs_outlive_a_dead_worker_and_a_database_restart(orderkeep):  # noqa: F811
    write_app(folder := orderkeep.folder, BANK + POST)
    orderkeep.env["ORDERKEEP_EXTRA_APPS"] = "bank"
    assert orderkeep.run("makemigrations", "bank").returncode == 0
    orderkeep.up()
    assert orderkeep.python(USE + "for key in ['slow', *'abc']: Parcel.ref(key).tell(Send())") == "5 6"
    wait_for((folder / "try 1").exists)
    orderkeep.kill("config.runtime.roles", "worker")
    wait_for((folder / "try 2").exists)
    [server] = orderkeep.processes("-D")
    server.kill()
    wait_for(lambda: set(orderkeep.processes("-D")) - {server})
    (folder / "go").touch()
    wait_for(lambda: len(list(folder.glob("sent *"))) == 4)
    left = "from actors.models import *; print(OutboxJob.objects.count(), DeadLetter.objects.count())"
    wait_for(lambda: orderkeep.python(left) == "0 0")


TYPED = """
from typing import assert_type
from actors import Message, Ref, ReplyTo

@dataclass(frozen=True)
class Name(Askable[str]):
    pass

@dataclass(frozen=True)
class Freeze(Message):
    pass

class Card(Actor[Name | Freeze]):
    @receives
    def name(self, msg: Name) -> Effects:
        return [msg.reply("gold")]

    @receives
    def misname(self, msg: Name) -> Effects:
        return [msg.reply(1)]  # wrong

from actors import Answer, Request, Tell, Then

async def use(later: ReplyTo[int]) -> None:
    savings, card = Account.ref("savings"), Card.ref("gold")
    savings.tell(Deposit(2))
    card.tell(Freeze())
    assert_type(savings.ask(Deposit(3)), int)
    assert_type(await savings.aask(Deposit(1), timeout=1), int)
    assert_type(card.ask(Name()), str)
    assert_type(Ref[Deposit]("bank.Account", "savings").ask(Deposit(1)), int)
    narrower: Ref[Name] = card
    savings.tell(Freeze())  # wrong
    savings.ask(Name())  # wrong
    await savings.aask(Name())  # wrong
    await savings.atell(Name())  # wrong
    text: str = savings.ask(Deposit(3))  # wrong
    other: Ref[Name] = savings  # wrong
    later.reply("text")  # wrong
    Name(reply_to=later)  # wrong
    Deposit(1, later)  # wrong
    effects: Effects = [Tell(savings, Deposit(1)), Then(Freeze(), to=card), Request(card, Name(), then=Answer[str]())]
    Tell(savings, Freeze())  # wrong
    Then(Freeze(), to=savings)  # wrong
    Request(savings, Name(), then=Answer[str]())  # wrong
    Request(savings, Deposit(1), then=Answer[str]())  # wrong
"""


@pytest.mark.timeout(600)
def test_mypy_infers_replies_and_rejects_exactly_the_wrong_messages_and_replies(tmp_path):
    (sample := tmp_path / "sample.py").write_text(BANK + TYPED)
    done = subprocess.run([sys.executable, "-m", "mypy", sample], cwd=CHECKOUT, capture_output=True, text=True)
    rejected = {int(line.split(":")[1]) for line in done.stdout.splitlines() if ": error:" in line}
    wrong = {n for n, line in enumerate(sample.read_text().splitlines(), 1) if line.endswith("# wrong")}
    assert rejected == wrong, done.stdout + done.stderr
