"""The three kinds of process. `up --only` runs one in place, and `up` runs this module once for each."""

import gc
import sys
import warnings

import django
from django.conf import settings
from django.db import connection, connections

from config.runtime.supervisor import end_with_supervisor

ROLES = ("web", "worker", "beat")


def run(role: str, host: str = "", port: str = "") -> None:
    # Joins the embedded server once for all web workers, which must not inherit an open connection.
    connection.get_connection_params()
    connections.close_all()
    if role == "web":
        from config.runtime.web import serve

        serve(host, int(port))
    else:
        from config.celery import app

        if role == "beat" and settings.DEMO:
            from orders import demo

            demo.start_stand_ins()

        # Containers run as root, and the risk that Celery means is pickle, which is not accepted here.
        warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
        # Workers coordinate through rows, and have nothing to tell each other.
        options = ["--without-mingle", "--without-gossip", "--without-heartbeat"] if role == "worker" else []
        gc.freeze()  # Collections then pass over all that was loaded.
        gc.set_threshold(20_000)
        app.start(["--quiet", role, f"--loglevel={settings.LOG_LEVEL}", *options])


if __name__ == "__main__":
    end_with_supervisor()
    django.setup()
    run(*sys.argv[1:])
