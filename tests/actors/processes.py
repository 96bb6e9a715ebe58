"""Real workers, beats and clients, on the test run's database."""

import os
import subprocess
import sys

from tests.config.installation import CHECKOUT

#: A worker with its broker in memory, which starts quickly enough to be killed many times.
WORKER = """
from tests.actors.celery import OPTIONS, new_app
new_app().Worker(quiet=True, loglevel="ERROR", **OPTIONS).start()
"""
#: A project with the engine and the zoo alone.
SETTINGS = """
import os
from config.runtime.database import from_url
DATABASES = {"default": from_url(os.environ["DATABASE_URL"], "django.db.backends.postgresql")}
INSTALLED_APPS = ["actors", *os.environ["APPS"].split()]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
"""


class Processes:
    def __init__(self, folder):
        self.folder = folder
        (folder / "small.py").write_text(SETTINGS)
        self.env = os.environ | {"PYTHONPATH": f"{CHECKOUT}:{folder}", "DJANGO_SETTINGS_MODULE": "small"}
        self._started = []

    def start(self, *args, **env):
        options = {"env": self.env | env, "cwd": self.folder, "stdout": subprocess.PIPE, "text": True}
        self._started.append(process := subprocess.Popen([sys.executable, *args], **options))
        return process

    def worker(self, **env):
        return self.start("-c", WORKER, APPS="tests.actors.zoo", **env)

    def client(self, code):
        """A process that hosts no actors."""
        return self.start("-c", f"import django; django.setup()\n{code}", APPS="")

    def celery(self, role, *more, **env):
        options = ["--without-mingle", "--without-gossip", "--without-heartbeat"] if role == "worker" else []
        arguments = "-m", "celery", "--quiet", "--app=config.celery", role, *options, *more
        return self.start(*arguments, DJANGO_SETTINGS_MODULE="tests.settings", **env)

    def close(self):
        for process in self._started:
            with process:
                process.kill()
