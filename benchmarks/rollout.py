"""Adding a state to the stored orders, while commands keep coming."""

import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from django.apps import apps
from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.state import ProjectState

from actors import Command, execute
from actors.models import DisabledState
from actors.rollout.operations import AlterMachine, ReplaceIndex
from actors.rollout.progress import Rollout
from benchmarks import shop
from benchmarks.harness import case, require
from orders.messages import AddNote
from orders.models import Order

CALLERS = 4
STATE = "BENCHMARK"


def _migration() -> Migration:
    """What `makemigrations` writes for a new state: the CHECK, the trigger, and the indexes that list states."""
    machine = Order.actor_type.machine
    assert machine
    migration = Migration("widen", "orders")
    migration.atomic = False
    migration.operations = [
        AlterMachine("order", [*machine.states, STATE], machine.initial, [*machine.moves, (machine.initial, STATE)]),
        *(ReplaceIndex("order", index) for index in Order._meta.indexes if index.condition),
    ]
    return migration


def _call(ids: list[int], done: threading.Event) -> list[float]:
    durations = []
    while not done.is_set():
        started = time.perf_counter()
        execute([Command(Order, AddNote("Under load"), tenant=shop.SHOP, id=random.choice(ids))])[0].check()
        durations.append(time.perf_counter() - started)
    connection.close()
    return durations


@case(most_ms=1000)
def widening() -> float:
    """The longest command from before the migration starts until after it has ended."""
    ids = list(Order.objects.filter(tenant=shop.SHOP).values_list("id", flat=True))
    migration, state, done = _migration(), ProjectState.from_apps(apps), threading.Event()
    with ThreadPoolExecutor(CALLERS) as pool:
        callers = [pool.submit(_call, ids, done) for _ in range(CALLERS)]
        try:
            time.sleep(0.5)
            started = time.perf_counter()
            with connection.schema_editor(atomic=False) as editor:
                migration.apply(state.clone(), editor)
            took = time.perf_counter() - started
        finally:
            done.set()
    durations = [duration for caller in callers for duration in caller.result()]
    require(STATE in Rollout(Order.actor_type).allowed, True, "the CHECK's widening")
    print(f"Widened {len(ids):,} orders in {took:.1f} s, beside {len(durations):,} commands", file=sys.stderr)
    with connection.schema_editor(atomic=False) as editor:
        migration.unapply(state, editor)
    DisabledState.objects.filter(state=STATE).delete()
    return 1000 * max(durations)
