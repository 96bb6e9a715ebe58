"""The web server: Granian, with the application loaded once and then forked."""

import atexit
import gc
import multiprocessing
import os
import resource
import signal
import threading
from contextlib import suppress
from wsgiref.types import WSGIApplication

from django.conf import settings
from django.urls import get_resolver
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels

from config.wsgi import application

#: Connections to one process. Each request gets a thread at once, and then waits for its turn: see `turns`.
MOST_CLIENTS = 1000


def serve(host: str, port: int) -> None:
    # A connection may need a socket and a file for its body, and the usual soft limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4 * MOST_CLIENTS), hard))
    get_resolver().reverse_dict  # noqa: B018  Imports every view now, and not in each worker's first request.
    gc.freeze()  # Collections in the workers then pass over all that was loaded.
    gc.set_threshold(20_000)  # A request's objects are gone by then.
    multiprocessing.set_start_method("fork", force=True)
    server = Granian(
        "config.wsgi:application",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        workers=settings.WEB_WORKERS,
        backpressure=MOST_CLIENTS,
        blocking_threads=MOST_CLIENTS,
        http=HTTPModes.http1,  # In HTTP/2, a body can come with no header that announces it.
        # The timeout also ends idle connections. A proxy drops them sooner, and so never reuses one that we close.
        http1_settings=HTTP1Settings(header_read_timeout=75_000, max_buffer_size=64 * 1024),
        respawn_failed_workers=True,
        workers_kill_timeout=8,
        log_level=LogLevels.error,  # Its warnings are advice on the numbers of threads and processes.
        log_dictconfig={"handlers": {}, "loggers": {}},  # Its records then reach Django's handler.
    )
    # Granian would reload on SIGHUP, and so outlive its terminal. Under nohup, the signal stays ignored.
    on_hangup = signal.SIG_IGN if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else _stop
    server.on_startup(lambda: signal.signal(signal.SIGHUP, on_hangup))
    server.serve(target_loader=_start_worker, wrap_loader=False)


def _start_worker() -> WSGIApplication:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    threading.Thread(target=_run_exit_handlers).start()
    return application


def _stop(*_: object) -> None:
    os.kill(os.getpid(), signal.SIGTERM)


def _end_with_parent() -> None:
    """After a kill -9 of the main process, its workers would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        _stop()


def _run_exit_handlers() -> None:
    """They save the command counts. Before Python 3.12.4, a forked worker waits for its threads but skips these."""
    threading.main_thread().join()
    atexit._run_exitfuncs()
