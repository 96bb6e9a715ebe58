import os
import signal
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from actors import Job

#: Functions that tests supply, by name.
scripts = {}


@dataclass(frozen=True)
class Call(Job):
    script: str
    lane: str = "calls"

    max_attempts = 3

    @property
    def destination(self):
        return self.lane

    def run(self, attempt):
        return scripts[self.script](attempt)


@dataclass(frozen=True)
class Write(Job):
    """Appends a line to a file, where a test in another process can read it."""

    path: str
    text: str
    then_die: bool = False

    max_attempts = 2
    lease = timedelta(minutes=10)

    def run(self, attempt):
        with Path(self.path).open("a") as file:
            file.write(f"{attempt.key} {self.text}\n")
        if self.then_die:
            os.kill(os.getpid(), signal.SIGKILL)
