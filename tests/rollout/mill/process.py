"""A sender and a worker of one release. It evaluates each line of its input, and answers with a line of JSON."""

import importlib
import io
import json
import logging
import os
import random
import sys
import threading
from itertools import count

import django
from django.core.management import CommandError, call_command
from django.db import transaction

django.setup()

from actors.testing import drain  # noqa: E402
from tests.rollout.mill.models import AMOUNT, CHANGES, Begin, Fill, Milling, Tank  # noqa: E402

errors = io.StringIO()
logging.basicConfig(stream=errors, level=logging.WARNING)
threading.excepthook = lambda failure: logging.error("A thread died", exc_info=failure.exc_value)
serials, dice, threads = count(), random.Random(len(CHANGES)), {}


def manage(command):
    importlib.invalidate_caches()
    try:
        call_command(*command.split(), stdout=(output := io.StringIO()))
    except CommandError as error:
        return f"REFUSED {error}"
    return output.getvalue()


def send():
    number = next(serials)
    # Most tanks are shared with the other release, and some are new.
    serial, tank = f"{os.getpid()}-{number}", f"tank {dice.randrange(8) if number % 5 else dice.random()}"
    values = {AMOUNT: dice.randint(1, 99)} | ({"extra": dice.randint(1, 99)} if "add_field" in CHANGES else {})
    load = Fill(serial=serial, by_timer=number % 3 == 0, **values)
    with transaction.atomic():
        load.record("sender", tank)
        Tank.ref(tank).tell(load)
    if number % 4 == 0:
        Milling.ref(serial).tell(Begin())


def start(work):
    stopping = threading.Event()

    def repeat():
        while not stopping.wait(0.03):
            work()

    threads[work] = stopping, threading.Thread(target=repeat, daemon=True)
    threads[work][1].start()


def stop(work):
    stopping, thread = threads.pop(work)
    stopping.set()
    thread.join()


for line in sys.stdin:
    print(json.dumps(eval(line, globals() | {"drain": drain})), flush=True)
