"""A worker that only sequences the feed. It runs beside the order benchmarks, as the baseline has no worker at all."""

import signal

import django

if __name__ == "__main__":
    django.setup()
    from actors.worker import Worker

    Worker(only=["feed"]).start()
    signal.pause()
