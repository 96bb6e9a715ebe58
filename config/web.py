"""The web server: gunicorn, with the application loaded once and then forked."""

import gc
import logging
import resource
import signal
import sys
from contextlib import suppress
from typing import Any
from wsgiref.types import WSGIApplication

from django.conf import settings
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.glogging import Logger


class DjangoLogger(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers = logging.getLogger().handlers.copy()


def options(address: str) -> dict[str, object]:
    return {
        "bind": address,
        "workers": settings.WEB_WORKERS,
        "threads": settings.WEB_THREADS,
        "worker_class": "config.web_worker.Worker",
        "keepalive": 75,  # Longer than a proxy keeps an idle connection, so that it never reuses one that we close.
        "sendfile": False,  # It would wait for ever for a client that does not read.
        "logger_class": DjangoLogger,
        # On one shared socket, a client's whole pool of connections often ends up with a single worker.
        "reuse_port": sys.platform == "linux",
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
        gc.set_threshold(20_000)  # A request's objects are gone by then.
        return application


def serve(address: str) -> None:
    # A connection may need a socket and a file for its body, and the usual soft limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    arbiter = Arbiter(Application(address))
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Unless under nohup.
        arbiter.handle_hup = arbiter.handle_term  # gunicorn would reload, and so outlive its terminal.
    arbiter.run()
