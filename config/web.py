"""The web server: gunicorn, with the application loaded once and then forked."""

import gc
import os
import signal
from wsgiref.types import WSGIApplication

from django.conf import settings
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter


def options(address: str) -> dict[str, object]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return {
        "bind": address,
        # Each thread keeps a database connection, so a large machine must not take all of the server's.
        "workers": int(os.environ.get("ORDERKEEP_WEB_WORKERS") or min(cores, 8)),
        "threads": int(os.environ.get("ORDERKEEP_WEB_THREADS") or 4),
        "worker_class": "gthread",
        "preload_app": True,
        "graceful_timeout": 8,
        "control_socket_disable": True,
        "loglevel": settings.LOG_LEVEL.lower(),
    }


class Application(BaseApplication):  # type: ignore[misc]
    def __init__(self, address: str) -> None:
        self.address = address
        super().__init__()

    def load_config(self) -> None:
        for name, value in options(self.address).items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        from config.wsgi import application

        get_resolver().reverse_dict  # noqa: B018  Imports every view now, and not in each worker's first request.
        gc.freeze()  # Collections in the workers then pass over all that was loaded.
        return application


def serve(address: str) -> None:
    arbiter = Arbiter(Application(address))
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Unless under nohup.
        arbiter.handle_hup = arbiter.handle_term  # gunicorn would reload, and so outlive its terminal.
    arbiter.run()
