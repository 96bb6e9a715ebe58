import pytest
from django.db import DataError, IntegrityError, connection, transaction
from django.db.models import F

from actors import (
    Busy,
    Command,
    DirectWrite,
    IdempotencyKeyReused,
    NotFound,
    RequestInProgress,
    StaleVersion,
    Tell,
    execute,
    once,
    sender,
)
from actors.models import Letter, OutboxJob, PendingEvent, Receipt, Timer
from actors.testing import drain, make, race
from tests.actors.cast import batch, count, crash, do, errors, held, job, returning, setting, sql, stored, uncommitted
from tests.actors.zoo.messages import Add, Added, Entered, Note, Open, Swap
from tests.actors.zoo.models import Counter, Door, Keeper, Specimen, TooMuch, Visitor

pytestmark = pytest.mark.usefixtures("commits")
a, b = Counter.ref("a"), Counter.ref("b")


def test_the_newest_history_row_equals_the_stored_row_alone_and_in_a_batch():
    fields = [field.attname for field in Counter._meta.fields]
    for messages in [Add()], [Add(), Note({"x": 1}), Add(1000), Add(5)]:
        batch(*messages, by="ann", user_id=7, reason="r" * 500)
        assert Counter.history.values(*fields).first() == Counter.objects.values(*fields).get()
    assert list(Counter.history.values_list("version", "history_command", "count")) == [
        (4, "add", 7),
        (3, "note", 2),
        (2, "add", 2),
        (1, "add", 1),
        (0, "start", 0),
    ]
    newest = Counter.history.first()
    assert (newest.history_by, newest.history_user_id, newest.history_change_reason) == ("ann", "7", "r" * 500)


def test_a_message_that_changes_nothing_makes_no_version():
    a.ask(Add())
    a.ask(returning())
    assert stored().version == 1


def test_a_refusal_or_a_crash_leaves_no_trace_even_in_json_changed_in_place(heard):
    def spoil(actor, msg):
        actor.notes[0].append("spoilt")
        b.tell(Add())
        b.ask(Add())
        crash()

    outcomes = batch(Note([]), do(spoil), Add(1000), Add())
    assert errors(outcomes) == [None, ZeroDivisionError, TooMuch, None]
    assert (stored().notes, count(), count("b"), Letter.objects.count()) == ([[]], 1, None, 0)
    assert heard == [("crashed", "a", "do", ZeroDivisionError), ("refused", "a", "add", TooMuch)]


@pytest.mark.parametrize(
    ("spoiler", "error"),
    [
        (Add(2**31), DataError),
        (Note("nul \0"), DataError),
        (Note("surrogate \ud800"), UnicodeEncodeError),
        (Note(object()), TypeError),
        (do(lambda actor, msg: setattr(actor, "count", F("count") + 1)), TypeError),
        (do(lambda actor, msg: sql("select 1 / 0")), DataError),
        (returning("no effect"), TypeError),
    ],
)
@pytest.mark.parametrize("inside", [False, True])
def test_a_value_that_cannot_be_stored_fails_only_its_own_message(spoiler, error, inside):
    sent = [("a", Add()), ("b", Add()), ("a", spoiler), ("a", Note("after")), ("c", Add())]
    run = transaction.atomic(execute) if inside else execute
    outcomes = run([Command(Counter, message, key=key) for key, message in sent])
    assert errors(outcomes) == [None, None, error, None, None]
    assert (count("a"), count("b"), count("c"), stored().notes) == (1, 1, 1, ["after"])


def test_effects_commit_with_the_row_or_not_at_all():
    effects = returning(Added(1), job(print), Tell(b, Add()))
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        a.ask(effects)
        Door.ref("d").ask(Open())
        crash()
    tables = Counter.objects, Counter.history, PendingEvent.objects, OutboxJob.objects, Letter.objects, Timer.objects
    assert not any(table.exists() for table in tables)


def test_effects_from_a_generator_expression_are_not_lost():
    a.ask(do(lambda actor, msg: (effect for effect in [Tell(b, Add()), msg.reply(None)])))
    assert Letter.objects.count() == 1


def write_and(end, name):
    def handler(actor, msg):
        Keeper.objects.create(name=name)
        return end(msg)

    return do(handler)


def refuse(msg):
    raise TooMuch


def test_what_a_handler_wrote_through_the_orm_is_undone_when_it_fails():
    outcomes = batch(write_and(lambda msg: [], "kept"), write_and(refuse, "undone"), write_and(print, "kept"), Add())
    assert errors(outcomes) == [None, TooMuch, IntegrityError, None]
    assert ([keeper.name for keeper in Keeper.objects.all()], count()) == (["kept"], 1)


def test_a_handler_goes_on_after_an_actor_that_it_asked_wrote_and_refused():
    def carry_on(actor, msg):
        with pytest.raises(TooMuch):
            b.ask(write_and(refuse, "undone"))
        return [msg.reply(b.ask(Add()))]

    assert a.ask(do(carry_on)) == 1
    assert not Keeper.objects.exists()


def test_an_on_commit_hook_that_fails_does_not_get_the_batch_applied_twice():
    called = []

    def hooked(hook, amount):
        def handler(actor, msg):
            transaction.on_commit(hook)
            return actor.add(Add(amount))

        return do(handler)

    outcomes = batch(hooked(crash, 1), hooked(lambda: called.append(1000), 1000), hooked(lambda: called.append(2), 2))
    assert (errors(outcomes), count(), called) == ([None, TooMuch, None], 3, [2])


def test_of_two_edits_from_one_version_one_is_refused():
    a.ask(Add())
    outcomes = race(*[lambda: batch(Add(), version=1)[0]] * 8)
    assert sorted(errors(outcomes), key=bool) == [None] + [StaleVersion] * 7


def test_racing_first_uses_start_the_actor_once():
    replies = race(*[lambda: batch(Add())[0].check().reply] * 12)
    assert sorted(replies) == list(range(1, 13))


def test_one_actor_named_by_key_and_by_id_is_one_actor():
    (first,) = batch(Add())
    by_id, elsewhere = Command(Counter, Add(), id=first.id), Command(Counter, Add(), id=first.id, tenant="other")
    outcomes = execute([by_id, Command(Counter, Add(), key="a"), elsewhere])
    assert (errors(outcomes), count()) == ([None, None, NotFound], 3)


def test_tenants_share_neither_actors_nor_idempotency_keys():
    assert [Counter.ref("a", tenant=tenant).ask(Add(), idempotency_key="k") for tenant in "xy"] == [1, 1]
    assert Counter.objects.count() == 2


def test_a_locked_actor_fails_only_its_own_commands():
    with held("a"):
        outcomes = execute([Command(Counter, Add(), key=key) for key in "abac"], wait=0)
    assert errors(outcomes) == [Busy, None, Busy, None]


def test_actors_that_need_each_other_do_not_deadlock():
    a.ask(Add(1)), b.ask(Add(2))

    def swap(key, other):
        for _ in range(20):
            with transaction.atomic():  # Here a deadlock would not be retried.
                Counter.ref(key).ask(Swap(other))

    assert race(lambda: swap("a", "b"), lambda: swap("b", "a")) == [None, None]
    assert (count("a"), count("b"), stored().version) == (1, 2, 41)


def test_a_handler_still_knows_its_sender_after_asking_another_actor():
    (outcome,) = batch(do(lambda actor, msg: [msg.reply([b.ask(Add()), sender()])]), by="ann")
    assert outcome.reply == [1, "ann"]


def test_racing_repeats_of_one_idempotency_key_apply_once():
    outcomes = race(*[lambda: batch(Add(), idempotency_key="k")[0]] * 12)
    assert {outcome.reply for outcome in outcomes} == {1}
    assert (sum(outcome.replayed for outcome in outcomes), count()) == (11, 1)


def test_a_key_is_applied_once_within_a_batch_and_across_tell_and_ask():
    assert [outcome.reply for outcome in batch(Add(), Add(), idempotency_key="k")] == [1, 1]
    a.tell(Add(), idempotency_key="k")
    a.tell(Add(), idempotency_key="other")
    assert a.ask(Add(), idempotency_key="other") == 2
    drain()
    assert count() == 2


def test_a_key_used_for_another_request_is_refused():
    a.ask(Add(), idempotency_key="k")
    for ref, message in (a, Add(2)), (b, Add()):
        with pytest.raises(IdempotencyKeyReused):
            ref.ask(message, idempotency_key="k")


def test_a_refusal_is_stored_under_its_key_and_a_crash_is_not():
    first, repeat = (batch(Add(1000), idempotency_key="k")[0] for _ in range(2))
    assert (type(repeat.error), repeat.error.details, repeat.replayed) == (TooMuch, first.error.details, True)
    batch(do(crash), idempotency_key="crash")
    assert [receipt.idempotency_key for receipt in Receipt.objects.all()] == ["k"]


def test_a_key_whose_first_request_is_uncommitted_is_in_progress():
    with uncommitted(lambda: a.ask(Add(), idempotency_key="k")):
        (outcome,) = execute([Command(Counter, Add(), key="a", idempotency_key="k")], wait=0)
    assert type(outcome.error) is RequestInProgress


def test_work_of_many_commands_runs_once_for_its_key():
    results = race(*[lambda: once("", "k", "same", lambda: [a.ask(Add()), b.ask(Add(2))])] * 6)
    assert (set(results), count("a")) == ({b"[1,2]"}, 1)


@pytest.mark.parametrize("key", ["k" * 256, "nul \0"])
def test_a_key_that_cannot_be_stored_is_refused_at_once(key):
    with pytest.raises(ValueError, match="An idempotency key is text"):
        a.tell(Add(), idempotency_key=key)
    with pytest.raises(ValueError, match="A key is text"):
        Counter.ref(key)


@pytest.mark.parametrize(
    "write",
    [
        lambda: stored("d", Door).save(),
        lambda: stored("d", Door).save(update_fields=["count"]),
        lambda: stored("d", Door).delete(),
        lambda: stored("d", Door).visitors[0].save(),
        lambda: Door.objects.create(key="e", status="open"),
        lambda: Door.objects.update_or_create(key="d", defaults={"count": 5}),
        lambda: Door.objects.filter(key="d").update(status="broken"),
        lambda: Door.objects.bulk_create([Door(key="e")]),
        lambda: Door.objects.bulk_update([stored("d", Door)], ["count"]),
        lambda: Door.objects.all().delete(),
        lambda: Visitor.objects.update(name="x"),
    ],
)
def test_the_orm_cannot_write_past_the_path(write):
    batch(Open(), Entered("ann"), key="d", model=Door)
    with pytest.raises(DirectWrite):
        write()


def test_a_related_manager_cannot_write_past_the_path():
    keeper, specimen = Keeper.objects.create(name="kim"), make(Specimen)
    for write in keeper.specimen_set.add, lambda row: keeper.specimen_set.set([row]):
        with pytest.raises(DirectWrite):
            write(specimen)
    assert keeper.specimen_set.count() == 0
    specimen.self_ref.ask(setting(keeper=keeper))
    assert list(Keeper.objects.prefetch_related("specimen_set").get().specimen_set.all()) == [specimen]


def test_the_path_recovers_when_its_prepared_statements_are_dropped():
    a.ask(Add())
    sql("deallocate all")
    assert Door.ref("d").ask(Add(), idempotency_key="k") == 1


@pytest.mark.parametrize("send", [lambda message: a.ask(message), lambda message: batch(message)[0].check().reply])
def test_a_command_reconnects_after_its_connection_was_cut(send):
    send(Add())
    backend = send(do(lambda actor, msg: [msg.reply(sql("select pg_backend_pid()")[0][0])]))
    race(lambda: sql("select pg_terminate_backend(%s, 60000)", backend))
    assert send(Add()) == 2


def test_an_ask_joins_a_transaction_that_was_begun_by_turning_autocommit_off():
    connection.set_autocommit(False)
    try:
        b.tell(Add())
        assert a.ask(Add()) == 1
    finally:
        connection.rollback()
        connection.set_autocommit(True)
    assert (count(), Letter.objects.count()) == (None, 0)
