"""Drives Orderkeep from outside, as its user does: by commands, signals and HTTP."""

import os
import subprocess
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil

from trials.rig.processes import poll, spare_port

CHECKOUT = Path(__file__).resolve().parents[2]


def wait_for(condition, seconds=100):
    result = poll(condition, seconds)
    assert result, f"{condition} did not hold within {seconds} seconds"
    return result


class Installation:
    """A working directory and a data folder, with every process that runs on them."""

    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "the data"
        self.port = spare_port()
        self.program = [sys.executable, CHECKOUT / "manage.py"]
        self.env = {"PATH": os.defpath, "ORDERKEEP_DATA": str(self.data), "ORDERKEEP_WEB_WORKERS": "1"}
        self._log = folder / "output.log"
        self._started = []

    @property
    def output(self):
        return self._log.read_text()

    def run(self, *args):
        return subprocess.run([*self.program, *args], cwd=self.folder, env=self.env, capture_output=True, text=True)

    def python(self, code):
        result = self.run("shell", "--no-imports", "--command", code)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def start(self, *args):
        with self._log.open("a") as log:
            process = subprocess.Popen([*self.program, *args], cwd=self.folder, env=self.env, stdout=log, stderr=log)
        self._started.append(process)
        return process

    def up(self, *args):
        process = self.start("up", f"--port={self.port}", *args)
        wait_for(lambda: process.poll() is not None or self.is_healthy())
        assert process.poll() is None, self.output
        return process

    def request(self, path, method="GET", **options):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=10)) as connection:
            connection.request(method, path, **options)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def is_healthy(self):
        try:
            return self.request("/healthz")[0] == 200
        except OSError:
            return False

    def processes(self, *words):
        """Ours work in the folder, and PostgreSQL's in the cluster."""
        record = self.data / "postgres.location"
        homes = [self.folder, *([record.read_text().strip()] if record.exists() else [])]
        return [
            process
            for process in psutil.process_iter(["cwd", "cmdline"])
            if process.info["cwd"]
            and any(Path(process.info["cwd"]).is_relative_to(home) for home in homes)
            and set(words) <= set(process.info["cmdline"] or ())
        ]

    def kill(self, *words):
        for process in self.processes(*words):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def close(self):
        for process in self._started:
            process.terminate()
            process.wait()
        wait_for(lambda: not self.processes())
