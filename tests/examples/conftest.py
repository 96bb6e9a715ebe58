import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest


@pytest.fixture
def python(transactional_db, monkeypatch):
    """Starts a process of the bare project on the test's database."""
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "examples.bare.settings")
    with ExitStack() as processes:

        def start(*arguments):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            process = subprocess.Popen([sys.executable, *arguments], cwd=Path(__file__).parents[2], text=True, **pipes)
            processes.enter_context(process)
            processes.callback(process.kill)
            return process

        yield start
