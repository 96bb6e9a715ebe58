"""Orderkeep as production runs it: each role a process of its own, started with `up --only`."""

import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from config.runtime.address import Binding
from trials.rig import shops
from trials.rig.brokers import Broker, RabbitMQ, Redis
from trials.rig.databases import PgBouncer, Postgres
from trials.rig.debian import Packages
from trials.rig.processes import LOOPBACK, ROOT, Process, Server, TrialError, spare_port
from trials.rig.receivers import Hooks, Mailbox
from trials.rig.relay import Relay

BROKERS = {"redis": Redis, "rabbitmq": RabbitMQ}

_MANAGE = sys.executable, str(ROOT / "manage.py")


@dataclass(frozen=True)
class Layout:
    #: PostgreSQL's programs among the packages, by default the embedded ones.
    postgres: str | None = None
    #: One of BROKERS, or else the queue in the database.
    broker: str = "redis"
    pooled: bool = False
    direct_url: bool = False
    #: Seconds, by which every host is then wrong. Python itself cannot sleep under Debian 12's libfaketime.
    database_ahead: int = 0
    #: The last web process and the last worker reach the database through a relay.
    relayed: bool = False
    webs: int = 2
    workers: int = 3
    beats: int = 1
    env: dict[str, str] = field(default_factory=dict)


class Web(Server):
    def is_ready(self) -> bool:
        return Binding(LOOPBACK, self.port).is_healthy()


class Worker(Process):
    def is_ready(self) -> bool:
        """It has a single thread until it begins to work."""
        try:
            return any(member.num_threads() > 3 for member in self.family())
        except psutil.NoSuchProcess:
            return False

    def has_port(self, port: int) -> bool:
        return any(end.laddr.port == port for member in self.family()[:1] for end in member.net_connections("tcp"))


class Stack:
    def __init__(self, folder: Path, packages: Packages, layout: Layout, exits: ExitStack) -> None:
        self.folder, self.layout, self._exits = folder, layout, exits
        self.broker: Broker | None = None
        if layout.broker in BROKERS:
            self.broker = exits.enter_context(BROKERS[layout.broker](folder, packages))
        clock = packages.moved_clock(layout.database_ahead) if layout.database_ahead else {}
        programs = packages.find(layout.postgres) if layout.postgres else None
        self.postgres = exits.enter_context(Postgres(folder, packages.env | clock, programs))
        self.postgres.await_ready()
        front: Server = self.postgres
        if layout.pooled:
            front = exits.enter_context(PgBouncer(folder, packages.env, self.postgres))
            front.await_ready()
        self.relay = exits.enter_context(Relay(front.port))
        self.hooks, self.mailbox = exits.enter_context(Hooks()), exits.enter_context(Mailbox())
        # Nothing else is inherited, as the caller's variables might name real servers.
        self.env = {
            "PATH": os.defpath,
            "ORDERKEEP_DATA": str(folder / "data"),
            "SECRET_KEY": secrets.token_urlsafe(50),
            "DATABASE_URL": self.postgres.url(front.port),
            "DATABASE_DIRECT_URL": self.postgres.url() if layout.direct_url else "",
            "CELERY_BROKER_URL": self.broker.url if self.broker else "",
            "EMAIL_URL": f"smtp://{LOOPBACK}:{self.mailbox.port}",
            "ORDERKEEP_PUBLIC_URL": f"http://{LOOPBACK}",
            "ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE": "1",
            "ORDERKEEP_WEB_WORKERS": "1",
            **layout.env,
        }
        self.keys: dict[str, str] = {}
        self.webs: list[Web] = []
        self.workers: list[Worker] = []
        self.beats: list[Process] = []

    def start(self) -> None:
        """All at once on an empty database, so they also have to take turns at migrating it."""
        if self.broker:
            self.broker.await_ready()
        for number in range(1, self.layout.webs + 1):
            port = spare_port()
            self.webs.append(Web(*self._role("web", number, number == self.layout.webs, f"--port={port}")))
            self.webs[-1].port = port
        last = self.layout.workers
        self.workers += [Worker(*self._role("worker", n, n == last)) for n in range(1, last + 1)]
        self.beats += [Process(*self._role("beat", n, False)) for n in range(1, self.layout.beats + 1)]
        for host in self.hosts:
            self._exits.enter_context(host)
        for host in self.hosts:
            host.await_ready()
        self.open_shops(dict.fromkeys(shops.SHOPS, ""))

    @property
    def hosts(self) -> list[Process]:
        return [*self.webs, *self.workers, *self.beats]

    def manage(self, *arguments: str, **env: str) -> subprocess.CompletedProcess[str]:
        command = [*_MANAGE, *arguments]
        return subprocess.run(command, env=self.env | env, capture_output=True, text=True, timeout=600)

    def require(self, *arguments: str) -> None:
        """Runs a command without which the trial cannot go on."""
        if (result := self.manage(*arguments)).returncode:
            raise TrialError(f"`{arguments[0]}` failed: {result.stderr}")

    def open_shops(self, settings: dict[str, str]) -> None:
        """Each with these lines in its TOML file."""
        command = [sys.executable, "-m", shops.__name__, f"http://{LOOPBACK}:{self.hooks.port}"]
        env = self.env | {"DJANGO_SETTINGS_MODULE": "config.settings"}
        result = subprocess.run(command, cwd=ROOT, env=env, input=json.dumps(settings), capture_output=True, text=True)
        if result.returncode:
            raise TrialError(f"The shops could not be opened:\n{result.stderr}")
        for shop, (key, secret) in json.loads(result.stdout).items():
            self.keys[shop], self.hooks.secrets[shop] = key, secret

    def backlog(self) -> dict[str, int]:
        """What is still to be done, leaving out timers that are far off."""
        counts = self.postgres.query(
            """select (select count(*) from actors_outboxjob), (select count(*) from actors_letter),
                 (select count(*) from actors_timer where due_at < now() + interval '1 minute'),
                 (select count(*) from actors_pendingevent),
                 (select count(*) from (select tenant, max(position) as head from actors_feedevent group by 1) feed
                  where head > (select coalesce(min(position), 0) from actors_feedcursor where tenant = feed.tenant))"""
        )[0]
        names = "jobs", "letters", "timers", "events without a position", "feeds that are not followed to the end"
        return {name: count for name, count in zip(names, counts, strict=True) if count}

    def drain(self, patience: float = 30) -> dict[str, int]:
        """Waits for as long as the backlog reaches new lows, and gives what is left."""
        lowest, since = sys.maxsize, time.monotonic()
        while (left := self.backlog()) and time.monotonic() < since + patience:
            if sum(left.values()) < lowest:
                lowest, since = sum(left.values()), time.monotonic()
            time.sleep(0.5)
        return left

    def _role(self, role: str, number: int, last: bool, *options: str) -> tuple[Path, list[str], dict[str, str]]:
        name = f"{role}-{number}"
        env = self.env.copy()
        if last and self.layout.relayed:
            env["DATABASE_URL"] = self.postgres.url(self.relay.port)
        return self.folder / f"{name}.log", [*_MANAGE, "up", f"--only={role}", *options], env


@contextmanager
def running(folder: Path, packages: Packages, layout: Layout) -> Iterator[Stack]:
    folder.mkdir()
    folder.chmod(0o711)  # Under root, the servers run as another account.
    with ExitStack() as exits:
        stack = Stack(folder, packages, layout, exits)
        stack.start()
        yield stack
