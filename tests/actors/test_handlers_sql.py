"""Whatever SQL its handlers run, a batch ends as its messages would one by one."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import DatabaseError, IntegrityError, connection, transaction
from django.db.models import Sum
from django.db.transaction import TransactionManagementError
from psycopg import IsolationLevel

from actors import Command, Prepared, SetTimer, Statement, Then, execute, once_per_batch, query
from actors.models import PendingEvent, Timer
from actors.storage import pipeline
from actors.testing import drain
from tests.actors.cast import batch, count, do, errors, meanwhile, sql, stored
from tests.actors.zoo.messages import Add, Close, Entered, Open
from tests.actors.zoo.models import Counter, Door, Keeper, TooMuch, Visitor

pytestmark = pytest.mark.usefixtures("commits")
KEEP = Statement("keep", "select keep($1)")
KEYS = "abc"


@pytest.fixture(autouse=True)
def keep(commits):
    sql("create function keep(text) returns void language sql as 'insert into zoo_keeper (name) values ($1)'")
    yield
    sql("drop function keep")


@Prepared
def counters(key):
    return Counter.objects.filter(key=key)


def call(name):
    with connection.cursor() as cursor:
        cursor.callproc("keep", [name])


def copy(name):
    with connection.cursor() as cursor, cursor.copy("copy zoo_keeper (name) from stdin") as rows:
        rows.write_row([name])


WRITES = {
    "orm": lambda name: Keeper.objects.create(name=name).name,
    "select": lambda name: sql("SELECT keep(%s)", name),
    "statement": lambda name: query(KEEP(name)),
    "callproc": call,
    "copy": copy,
    "psycopg": lambda name: connection.connection.execute("select keep(%s)", [name]).rowcount,
}


def names():
    return sorted(Keeper.objects.values_list("name", flat=True))


def test_of_two_tells_in_one_batch_only_one_claims_a_code():
    def claim(actor, msg):
        if Counter.objects.filter(count=7).exists():
            raise TooMuch
        actor.count = 7

    for key in "ab":
        Counter.ref(key).tell(do(claim))
    drain()
    assert list(Counter.objects.filter(count=7).values_list("key", flat=True)) == ["a"]


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_refusal_undoes_its_own_write_and_no_other_and_runs_nothing_again(write):
    runs = []

    def writing(name):
        def handler(actor, msg):
            runs.append(name)
            write(name)
            if name == "refused":
                raise TooMuch

        return do(handler)

    assert errors(batch(writing("first"), Add(), writing("refused"), writing("last"))) == [None, None, TooMuch, None]
    assert (names(), count(), runs) == (["first", "last"], 1, ["first", "refused", "last"])


def test_a_swallowed_error_does_not_lose_the_messages_before_it():
    def careless(actor, msg):
        with suppress(DatabaseError):
            sql("select 1 / 0")

    assert (errors(batch(Add(), do(careless))), count()) == ([None, TransactionManagementError], 1)


def test_an_actor_whose_lock_went_with_a_refusal_is_locked_and_loaded_again():
    b = Counter.ref("b")
    b.ask(Add())

    def refusing(actor, msg):
        names(), b.ask(Add(100))
        raise TooMuch

    def later(actor, msg):
        meanwhile(lambda: execute([Command(Counter, Add(10), key="b")])).result()
        return [msg.reply(b.ask(Add(1)))]

    assert batch(do(refusing), do(later))[1].check().reply == count("b") == 12


def test_reading_settings_costs_a_batch_one_round_trip_even_if_handlers_refuse(monkeypatch):
    settings = once_per_batch(counters)

    def reading(actor, msg):
        settings("a")
        raise TooMuch

    def round_trips(*messages):
        sent, send, ours = [], pipeline._send, connection.connection
        with monkeypatch.context() as patch:
            patch.setattr(pipeline, "_send", lambda *a: (a[0] is ours and sent.append(a), send(*a)))
            batch(*messages)
        return len(sent)

    batch(Add(), do(reading))
    assert (round_trips(Add(), Add(1000), Add()), round_trips(Add(), do(reading), do(reading), Add())) == (2, 3)


def random_step(dice, askable):
    """Something that a handler does, as a function of its actor. What it gives goes into the actor's notes."""
    name, key, amount = dice.choice("uvwxyz"), dice.choice(KEYS), dice.randint(1, 5)
    write = dice.choice(list(WRITES.values()))

    def carefully(actor):
        try:
            with transaction.atomic():
                return write(name)
        except IntegrityError:
            return "taken"

    def add(actor):
        actor.count += amount

    def refuse_if_odd(actor):
        if (Counter.objects.aggregate(total=Sum("count"))["total"] or 0) % 2:
            raise TooMuch

    steps = [
        add,
        add,
        refuse_if_odd,
        lambda actor: name in names() or write(name),
        lambda actor: WRITES["orm"](name) if amount == 1 else None,
        lambda actor: Keeper.objects.filter(name=name).delete()[0],
        lambda actor: count(key),
        lambda actor: [counter.count for counter in counters(key)],
        lambda actor: [counter.version for counter in Counter.objects.order_by("key").iterator()],
        lambda actor: sql("select count(*) from zoo_historicalcounter")[0][0],
        lambda actor: [Visitor.objects.count(), Timer.objects.count(), PendingEvent.objects.count()],
        lambda actor: list(Door.objects.values_list("status", flat=True)),
    ]
    if write in (WRITES["orm"], WRITES["select"]):
        steps += [carefully] * 3
    if askable:
        other, message = Counter.ref(dice.choice(askable)), random_message(dice, "")

        def ask(actor):
            with suppress(TooMuch):
                return other.ask(message)

        steps += [ask] * 3
    return dice.choice(steps)


def random_message(dice, askable):
    steps, refuses = [random_step(dice, askable) for _ in range(dice.randint(0, 3))], dice.random() < 0.25
    effects = dice.choice([[], [], [SetTimer(dice.choice("st"), Add(), after=timedelta(days=1))], [Then(Add())]])

    def handler(actor, msg):
        actor.notes.append([step(actor) for step in steps])
        if refuses:
            raise TooMuch
        return [msg.reply(actor.count), *effects]

    return do(handler)


def random_command(dice):
    if dice.random() < 0.2:
        return Door, dice.choice([Open(), Open(), Entered("ann"), Close()]), "door"
    key = dice.choice(KEYS)
    return Counter, random_message(dice, KEYS.replace(key, "") + "d") if dice.random() < 0.8 else Add(), key


def ending(outcomes):
    """All that the messages left, which is then cleared away."""
    left = {
        "outcomes": [(type(o.error), o.reply, o.version) for o in outcomes],
        "counters": sorted(Counter.objects.values_list("key", "version", "count", "notes")),
        "history": sorted(Counter.history.values_list("key", "version", "history_command", "count", "notes")),
        "doors": [(door.status, door.version, len(stored("door", Door).visitors)) for door in Door.objects.all()],
        "events": sorted(PendingEvent.objects.values_list("key", "version", "name")),
        "timers": sorted(Timer.objects.values_list("key", "timer")),
        "keepers": names(),
    }
    models = Counter, Counter.history.model, Door, Door.history.model, Visitor, PendingEvent, Timer, Keeper
    sql(";".join(f"delete from {model._meta.db_table}" for model in models))
    return left


@pytest.mark.parametrize("seed", range(12))
def test_a_random_batch_ends_as_its_messages_do_one_by_one(seed, monkeypatch):
    dice = random.Random(seed)
    monkeypatch.setattr("actors.write.save._AHEAD", dice.choice([1, 7, 120]))
    plan = [random_command(dice) for _ in range(25)]
    alone = ending([execute([Command(model, message, key=key)])[0] for model, message, key in plan])
    together = transaction.atomic(execute) if seed % 3 == 0 else execute
    assert ending(together([Command(model, message, key=key) for model, message, key in plan])) == alone


@pytest.mark.parametrize("level", [None, IsolationLevel.REPEATABLE_READ, IsolationLevel.SERIALIZABLE])
def test_a_statement_that_comes_first_begins_the_callers_transaction_at_its_level(level):
    connection.ensure_connection()
    connection.connection.isolation_level = level
    try:
        with transaction.atomic():
            first = query(Statement("first", "select txid_current()", int)())
            begun = sql("select txid_current(), current_setting('transaction_isolation')")
    finally:
        connection.close()
    assert begun == [(first, level.name.lower().replace("_", " ") if level else "read committed")]
