"""PostgreSQL, and PgBouncer in front of it."""

import secrets
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import psycopg

from config.embedded.site import Account, binaries
from trials.rig.processes import LOOPBACK, Process, Server, poll, spare_port


class Postgres(Server):
    """A new cluster, with fsync on. `programs` is a folder of PostgreSQL's, by default the embedded one."""

    def __init__(self, folder: Path, env: dict[str, str], programs: Path | None = None) -> None:
        account, home = Account.for_server(folder).named, folder / "postgres"
        self.programs = programs = programs or binaries(account)
        self.port, self.password = spare_port(), secrets.token_hex(16)
        account.claim(home)
        (home / "password").write_text(self.password)
        (home / "password").chmod(0o644)
        options = ["--username=postgres", "--auth=scram-sha-256", f"--pwfile={home / 'password'}", "--no-sync"]
        options += ["--encoding=UTF8", "--locale=C", "--lc-ctype=C.UTF-8"]
        Process(folder / "initdb.log", [programs / "initdb", *options, home / "cluster"], env, account).run()
        command = [programs / "postgres", "-D", home / "cluster", "-h", LOOPBACK, "-p", self.port, "-k", ""]
        super().__init__(folder / "postgres.log", [*command, "--max_connections=300", "--timezone=UTC"], env, account)

    def url(self, port: int | None = None, database: str = "postgres") -> str:
        """With `port`, the way in through whatever stands in front."""
        return f"postgresql://postgres:{self.password}@{LOOPBACK}:{port or self.port}/{database}"

    def query(self, statement: str, *values: object) -> list[Any]:
        with psycopg.connect(self.url(), autocommit=True, connect_timeout=10) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description is not None else []

    def lose_database(self) -> None:
        """Leaves an empty one in its place."""
        with psycopg.connect(self.url(database="template1"), autocommit=True) as connection:
            connection.execute("drop database postgres with (force)")
            connection.execute("create database postgres")

    def clock_ahead(self) -> timedelta:
        now: datetime = self.query("select now()")[0][0]
        return now - datetime.now(UTC)

    def is_ready(self) -> bool:
        try:
            return bool(self.query("select 1"))
        except psycopg.OperationalError:
            return False

    def stop_immediately(self) -> None:
        """What `pg_ctl stop --mode=immediate` does: no checkpoint, so the next start is a crash recovery."""
        self.send(signal.SIGQUIT)
        self.wait()

    def __exit__(self, *_: object) -> None:
        self.send(signal.SIGQUIT)  # kill -9 would leave its shared memory behind.
        poll(lambda: not self.alive, 20)
        self.kill()


class PgBouncer(Server):
    """Transaction mode, with far fewer server connections than clients, so that they change hands all the time."""

    def __init__(self, folder: Path, env: dict[str, str], postgres: Postgres) -> None:
        account, home, self.port = Account.for_server(folder).named, folder / "pgbouncer", spare_port()
        account.claim(home)
        files = {
            "users": f'"postgres" "{postgres.password}"\n',
            "pgbouncer.ini": f"""[databases]
postgres = host={LOOPBACK} port={postgres.port}
[pgbouncer]
listen_addr = {LOOPBACK}
listen_port = {self.port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {home / "users"}
pool_mode = transaction
server_round_robin = 1
default_pool_size = 12
max_client_conn = 500
log_connections = 0
log_disconnections = 0
""",
        }
        for name, text in files.items():
            (home / name).write_text(text)
            (home / name).chmod(0o644)
        super().__init__(folder / "pgbouncer.log", ["pgbouncer", home / "pgbouncer.ini"], env, account)
