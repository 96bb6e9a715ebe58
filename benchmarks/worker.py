"""A worker without Celery, for the duties in its arguments or else for all."""

import signal
import sys

import django

if __name__ == "__main__":
    django.setup()
    from actors.worker import Worker

    Worker(only=sys.argv[1:] or None).start()
    signal.pause()
