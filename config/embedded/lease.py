"""Shares one server between commands: the first one in starts it, and the last one out stops it.

Each command holds a shared lock, and has a small keeper process that gives it up should the command be killed.
"""

import fcntl
import os
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from config.embedded.server import Server
from config.runtime import data
from config.runtime.locks import locked, open_lock, try_lock
from config.runtime.spawn import spawn


@contextmanager
def lease(server: Server) -> Iterator[None]:
    data.create(server.data)
    holder, share = os.getpid(), open_lock(server.data / "users.lock")
    keeper = spawn(
        __name__,
        str(server.data),
        str(share),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[share],
        start_new_session=True,
    )
    try:
        with _turn(server):
            fcntl.flock(share, fcntl.LOCK_SH)
            server.start()
        yield
    finally:
        if os.getpid() == holder:  # A forked web worker exits through here too.
            _leave(server, share, keeper)
            os.close(share)


def _turn(server: Server) -> AbstractContextManager[int]:
    return locked(server.data / "turn.lock")


def _leave(server: Server, share: int, keeper: subprocess.Popen[bytes] | None = None) -> None:
    with _turn(server):
        if try_lock(share):
            server.stop()
        fcntl.flock(share, fcntl.LOCK_UN)
        if keeper:  # Ended within our turn, or it would take the stop for a crash and start the server again.
            keeper.kill()
            keeper.communicate()


def _keep(server: Server, share: int) -> None:
    """Restarts a server that has died and bounds its log, until the holder's end of our standard input closes."""
    while not select.select([sys.stdin], [], [], 1)[0]:
        with suppress(OSError), _turn(server):  # The server's log has the cause, and the next round tries again.
            if not server.is_running():
                server.start()
            server.rotate_log()
    _leave(server, share)


if __name__ == "__main__":
    _keep(Server(Path(sys.argv[1])), int(sys.argv[2]))
