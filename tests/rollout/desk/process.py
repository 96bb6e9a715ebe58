"""A long-lived process of one release. It evaluates each line of its input, and answers with a line of JSON."""

import json
import os
import random
import sys
import threading
import time
from collections import Counter
from uuid import uuid4

import django

django.setup()

from actors import Refused, StateNotEnabled  # noqa: E402
from tests.rollout.desk.models import Ticket  # noqa: E402

tally = Counter()
stopping = threading.Event()


def message(name):
    return Ticket.actor_type.messages[name]()


def ask(key, *names):
    """Gives the state that the ticket ends in, or the code of the refusal."""
    try:
        for name in names:
            Ticket.ref(key).ask(message(name))
    except Refused as refusal:
        return refusal.code
    return status(key)


def tell(key, name):
    Ticket.ref(key).tell(message(name))


def status(key):
    return Ticket.objects.get(key=key).status


def drain():
    from actors import testing

    testing.drain()


def fork():
    """Gives the id of a child that does nothing until this process ends."""
    watched, _kept_open = os.pipe()
    if pid := os.fork():
        return pid
    os.close(_kept_open)
    os.read(watched, 1)
    os._exit(0)


def _request(key, name):
    try:
        Ticket.ref(key).ask(message(name))
        tally[name] += 1
    except StateNotEnabled:
        tally[f"{name} not enabled"] += 1
    except Exception as error:
        tally[f"FAILED {name}: {error!r}"] += 1


def _traffic():
    """Walks new tickets as far as this release can, and touches those of every other process."""
    choice = random.Random(1).choice
    ends = [name for name in ("park", "review", "finish") if name in Ticket.actor_type.messages]
    while not stopping.is_set():
        key = uuid4().hex
        _request(key, "start")
        _request(key, choice(ends))
        _request(choice(Ticket.objects.values_list("key", flat=True)), "touch")
        time.sleep(0.01)


traffic = threading.Thread(target=_traffic, daemon=True)


def stop():
    stopping.set()
    traffic.join()
    return tally


for line in sys.stdin:
    print(json.dumps(eval(line)), flush=True)
