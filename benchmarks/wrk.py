"""Load from wrk, which costs less than any client in Python, on 16 connections."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from benchmarks.harness import require
from benchmarks.sizes import CALLERS

#: Seconds of load. The first run warms the server.
RUNS = 2, 3
_SCRIPT = """
local sent = 0
function request()
  sent = sent + 1
  local id = tostring(%(first)d + sent %% %(count)d)
  return wrk.format("%(method)s", (("%(path)s"):gsub("{}", id)), nil, (([[%(body)s]]):gsub("{}", id)))
end
"""


def repeat(
    url: str, headers: Mapping[str, str], seconds: int, method: str, path: str, ids: list[int], body: str = ""
) -> tuple[int, float]:
    """How many requests were answered, and how many a second. `{}` stands for each of the consecutive ids in turn."""
    if not shutil.which("wrk"):
        raise SystemExit("The HTTP benchmarks need wrk. Install it, or name other cases.")
    values = {"method": method, "path": path, "first": ids[0], "count": len(ids), "body": body}
    options = [f"--header={name}: {value}" for name, value in {"Content-Type": "application/json", **headers}.items()]
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "requests.lua")).write_text(_SCRIPT % values)
        arguments = ["wrk", "-t1", f"-c{CALLERS}", f"-d{seconds}s", "--timeout=10s", *options, "-s", str(script), url]
        report = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    require(re.findall("Non-2xx.*|Socket errors.*", report), [], "the list of failures")
    return int(re.findall(r"(\d+) requests in", report)[0]), float(re.findall(r"Requests/sec:\s+([\d.]+)", report)[0])
