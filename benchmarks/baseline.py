"""The same stack written the usual way. It lives outside this repository, and is measured if it is there."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import ROOT

FOLDER = Path(os.environ.get("ORDERKEEP_BASELINE") or ROOT.parent / "shared" / "baseline")


def measure(url: str, name: str, orders: int, repeat: int) -> float | None:
    if not (FOLDER / "measure.py").exists():
        return None
    arguments = [sys.executable, "-B", "measure.py", name, f"--orders={orders}", f"--repeat={repeat}"]
    environment = os.environ | {"BASELINE_DATABASE_URL": url}
    report = subprocess.run(arguments, cwd=FOLDER, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return float(json.loads(report)[name])
