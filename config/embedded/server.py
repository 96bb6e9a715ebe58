"""Creates, starts and stops the PostgreSQL server of one data folder. Callers take turns: see `lease`."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from config.embedded.site import Account, binaries, cluster_home
from config.runtime.locks import is_locked, locked

START_SECONDS = 300  # Recovery after a crash replays up to max_wal_size.

INITDB_OPTIONS = (
    "--username=postgres",
    "--auth=trust",  # The only way in is a socket in a private folder.
    "--encoding=UTF8",
    "--locale=C",
    # With the plain C type, pg_trgm finds no trigrams outside ASCII.
    f"--lc-ctype={'en_US.UTF-8' if sys.platform == 'darwin' else 'C.UTF-8'}",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
    # These go into postgresql.conf, where the owner can change them.
    "--set=max_connections=300",
    "--set=shared_buffers=256MB",
    "--set=work_mem=8MB",
    "--set=maintenance_work_mem=128MB",
    "--set=max_wal_size=2GB",
    "--set=random_page_cost=1.1",
    "--set=timezone=UTC",
    "--set=log_checkpoints=off",
)

# Given at every start. The details and statements of errors quote rows, which do not belong in a log.
_QUIET = ("-c", "log_error_verbosity=terse", "-c", "log_min_error_statement=panic")
LARGEST_LOG = 10 * 1024 * 1024


class Server:
    def __init__(self, data: Path) -> None:
        self.data = data
        self.log = data / "postgres.log"
        # A socket's path is limited to about 100 bytes, so it cannot live in the data folder.
        self.sockets = Path("/tmp") / f"orderkeep-{hashlib.sha256(bytes(data.resolve())).hexdigest()[:16]}"
        self.url = f"postgresql://postgres@/postgres?host={self.sockets}&port=5432"
        # Every process of the server inherits this lock. Unlike a pid file, it is right after a crash or a reboot.
        self._alive = data / "postgres.lock"
        self._account = Account.for_server(data)
        self._process: subprocess.Popen[bytes] | None = None

    @cached_property
    def home(self) -> Path:
        return cluster_home(self.data, self._account)

    @cached_property
    def _programs(self) -> Path:
        return binaries(self._account)

    @property
    def _cluster(self) -> Path:
        return self.home / "cluster"

    def is_running(self) -> bool:
        return is_locked(self._alive)

    def start(self) -> None:
        """Returns once the server accepts connections, whoever launched it."""
        deadline, launched = time.monotonic() + START_SECONDS, False
        while not ((running := self.is_running()) and self._is_ready()):
            if time.monotonic() > deadline or (launched and not running):
                raise self._failure("did not start")
            if not running:
                self._launch()
                launched = True
            time.sleep(0.02)

    def stop(self) -> None:
        while self.is_running():
            # The pid file is missing or empty for a moment at either end of the server's life.
            with suppress(FileNotFoundError, ValueError, ProcessLookupError):
                os.kill(int((self._cluster / "postmaster.pid").read_text().partition("\n")[0]), signal.SIGINT)
            time.sleep(0.02)
        if self._process:
            self._process.wait()
        shutil.rmtree(self.sockets, ignore_errors=True)

    def rotate_log(self) -> None:
        """Keeps one older log. The server appends, so it can go on writing to the file that is emptied."""
        if self.log.stat().st_size > LARGEST_LOG:
            shutil.copy(self.log, f"{self.log}.1")
            os.truncate(self.log, 0)

    def _is_ready(self) -> bool:
        address = (f"--host={self.sockets}", "--port=5432", "--username=postgres")
        return subprocess.run([self._programs / "pg_isready", "--quiet", *address], env={}).returncode == 0

    def _launch(self) -> None:
        self.log.touch(mode=0o600)
        with locked(self._alive) as alive, self.log.open("ab") as log:
            options = {"stdout": log, "stderr": log, "pass_fds": [alive]}
            if not self._cluster.exists():
                draft = self.home / "draft"  # An interrupted initdb must not look like a cluster.
                shutil.rmtree(draft, ignore_errors=True)
                (creator := self._account.named).take_over(self.home)
                if creator.start(self._programs / "initdb", *INITDB_OPTIONS, draft, **options).wait():
                    raise self._failure("could not create its cluster")
                draft.rename(self._cluster)
            self._account.take_over(self.home)
            self._account.claim(self.sockets)
            self._account.take_over(self.sockets)
            # We hold the lock, so these are left from a crash, even if their pid now belongs to something else.
            (self._cluster / "postmaster.pid").unlink(missing_ok=True)
            (self.sockets / ".s.PGSQL.5432.lock").unlink(missing_ok=True)
            arguments = ("-D", self._cluster, "-k", self.sockets, "-p", "5432", "-h", "", *_QUIET)
            self._process = self._account.start(self._programs / "postgres", *arguments, **options)

    def _failure(self, what: str) -> OSError:
        ending = "\n".join(self.log.read_text(errors="replace").splitlines()[-5:])
        return OSError(f"PostgreSQL {what}. {self.log} ends with:\n{ending}")
