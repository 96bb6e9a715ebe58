"""Redis and RabbitMQ."""

import secrets
from pathlib import Path
from typing import Self

import kombu
import redis

from trials.rig.debian import Packages
from trials.rig.processes import LOOPBACK, Process, Server, spare_port


class Broker(Server):
    url: str

    def flush(self) -> None:
        with kombu.Connection(self.url) as connection:
            connection.default_channel.queue_purge("celery")  # type: ignore[attr-defined]


class Redis(Broker):
    """It keeps nothing on disk, so a restart loses everything too."""

    def __init__(self, folder: Path, packages: Packages) -> None:
        self.port, password = spare_port(), secrets.token_hex(16)
        self.url = f"redis://:{password}@{LOOPBACK}:{self.port}/0"
        command = ["redis-server", "--bind", LOOPBACK, "--port", self.port, "--save", "", "--requirepass", password]
        super().__init__(folder / "redis.log", command, packages.env)

    def flush(self) -> None:
        with redis.Redis.from_url(self.url) as client:
            client.flushall()


class RabbitMQ(Broker):
    """With an Erlang port mapper of its own, since the one that it would start outlives it and listens everywhere."""

    def __init__(self, folder: Path, packages: Packages) -> None:
        self.port, mapper, password = spare_port(), str(spare_port()), secrets.token_hex(16)
        self.url = f"amqp://trial:{password}@{LOOPBACK}:{self.port}//"
        (home := folder / "rabbitmq").mkdir(mode=0o700)
        (home / "rabbitmq.conf").write_text(
            f"listeners.tcp.default = {LOOPBACK}:{self.port}\ndistribution.listener.interface = {LOOPBACK}\n"
            f"default_user = trial\ndefault_pass = {password}\nlog.console = true\nlog.file = false\n"
        )
        env = packages.env | {
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "ERL_EPMD_PORT": mapper,
            "ERL_EPMD_ADDRESS": LOOPBACK,
            "RABBITMQ_NODENAME": "trial@localhost",
            "RABBITMQ_DIST_PORT": str(spare_port()),
            "RABBITMQ_CONF_ENV_FILE": str(home / "none"),
            "RABBITMQ_CONFIG_FILE": str(home / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(home / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(home),
            "RABBITMQ_LOG_BASE": str(home),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none -start_epmd false",
        }
        self._mapper = Process(folder / "epmd.log", ["epmd"], env)
        super().__init__(folder / "rabbitmq.log", [packages.find("usr/lib/rabbitmq/bin/rabbitmq-server")], env)

    def __enter__(self) -> Self:
        self._mapper.start()
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._mapper.kill()
