"""Starts this same installation in another process."""

import os
import subprocess
import sys
from typing import Any


def spawn(module: str, *args: str, env: dict[str, str] | None = None, **options: Any) -> subprocess.Popen[bytes]:
    # The child imports from exactly our path. Without -P, a `config` package in the working directory would win.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **(env or {})}
    return subprocess.Popen([sys.executable, "-P", "-m", module, *args], env=environment, **options)
