"""Other libraries that do the same work. They run in a virtual environment of their own, made on first use.

Each `with_*` module has a `measure(url, case)` that does the work once, checks it, and gives the rate.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from benchmarks.harness import ROOT

_PINS = Path(__file__).with_name("requirements.txt")
_VENV = ROOT / "build" / "peers"
_PYTHON = _VENV / "bin" / "python"


def _output(*command: str | Path) -> str:
    """What the command printed, or nothing if it is missing or fails."""
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(command, capture_output=True, text=True)
    return "" if done.returncode else done.stdout.strip()


def _suits_casty(python: str | Path) -> bool:
    return _output(python, "-c", "import sys; print(sys.version_info >= (3, 12))") == "True"


def _installed_pythons() -> Iterator[str | Path]:
    yield sys.executable
    yield _output(sys.executable, "-m", "uv", "python", "find", "--no-python-downloads", "--system", ">=3.12")
    if root := _output("pyenv", "root"):
        yield from sorted(Path(root).glob("versions/3.*/bin/python"))


@cache
def _install() -> None:
    python = next(filter(_suits_casty, _installed_pythons()), sys.executable)
    stamp, wanted = _VENV / "installed", f"{python}\n{_PINS.read_text()}"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing the peers into {_VENV} with {python}", file=sys.stderr)
        subprocess.run([python, "-m", "venv", "--clear", _VENV], check=True)
        options = "--quiet", "--disable-pip-version-check", "--require-hashes", "--no-deps"
        subprocess.run([_PYTHON, "-m", "pip", "install", *options, "--requirement", _PINS], check=True)
        stamp.write_text(wanted)


def measure(peer: str, url: str, name: str, orders: int, repeat: int) -> float | None:
    _install()
    if peer == "casty" and not _suits_casty(_PYTHON):
        print("casty is left out: it needs Python 3.12 or newer, and uv and pyenv know of none.", file=sys.stderr)
        return None
    command = [_PYTHON, "-m", "benchmarks.peers", peer, name, str(repeat)]
    environment = os.environ | {"PEER_DATABASE_URL": url}
    report = subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return float(report.split()[-1])


MEASURES = {peer: partial(measure, peer) for peer in ("casty", "dbos", "pgqueuer", "procrastinate")}
