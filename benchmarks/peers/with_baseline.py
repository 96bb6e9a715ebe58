"""The same stack written the usual way, in `baseline/`. It runs in our own environment."""

import json
import os
import subprocess
import sys
from pathlib import Path


def measure(url: str, name: str, orders: int, repeat: int) -> float:
    arguments = [sys.executable, "measure.py", name, f"--orders={orders}", f"--repeat={repeat}"]
    folder, environment = Path(__file__).with_name("baseline"), os.environ | {"BASELINE_DATABASE_URL": url}
    report = subprocess.run(arguments, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return float(json.loads(report)[name])
