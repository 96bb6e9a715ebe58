"""The WSGI application: Django's own, once a request has arrived whole and has its turn."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
_django = get_wsgi_application()

from config.http import bodies, error_pages, turns  # noqa: E402

_turns = turns.Turns()


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    with ExitStack() as ending:
        try:
            bodies.receive(environ)
            # These need no database. A process whose requests all wait for one is still alive.
            if environ["PATH_INFO"] != "/livez" and not environ["PATH_INFO"].startswith(settings.STATIC_URL):
                _turns.take()
                ending.callback(_turns.give_back)
        except error_pages.Refusal as refusal:
            environ[error_pages.REFUSED] = refusal
        except OSError:
            environ[error_pages.REFUSED] = error_pages.Refusal(503, "There is no room on disk for the body.", wait=2)
        response = _django(environ, start_response)
        ending.callback(response.close)
        if isinstance(response, HttpResponse):
            return [response.content]  # A list is sent in one write, and anything else in chunks.
        # An export reads the database as it goes, and so keeps its turn until the server closes it.
        response.close = ending.pop_all().close  # type: ignore[method-assign]
        return response
