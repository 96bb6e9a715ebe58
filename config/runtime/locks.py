"""File locks. The kernel frees one when its last holder ends, even by kill -9, so none is ever stale."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def open_lock(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: Path) -> bool:
    with os.fdopen(open_lock(path)) as file:
        return not try_lock(file.fileno())


@contextmanager
def locked(path: Path) -> Iterator[int]:
    """Waits for the lock. A child that is handed the descriptor goes on holding it after the block."""
    with os.fdopen(open_lock(path)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file.fileno()
