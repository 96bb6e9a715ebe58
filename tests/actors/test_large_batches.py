"""A large batch is written in parts while its handlers still run, and must end as if it had been written at once."""

from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import DatabaseError, DataError, connection, transaction
from django.db.transaction import TransactionManagementError

from actors import CancelTimer, Command, SetTimer, Tell, execute
from actors.audit import engine_checks, findings
from actors.models import Letter, OutboxJob, PendingEvent, Timer
from actors.write import save
from tests.actors.cast import batch, count, do, errors, job, returning, sql, stored
from tests.actors.zoo.messages import Add, Close, Entered, Open
from tests.actors.zoo.models import Counter, Door, Keeper, TooMuch

pytestmark = pytest.mark.usefixtures("commits")
MANY = 3 * save._AHEAD


@pytest.fixture
def after_every_message(monkeypatch):
    monkeypatch.setattr(save, "_AHEAD", 1)


def adds():
    return [Command(Counter, Add(), key=str(number % 7)) for number in range(MANY)]


def test_parts_are_written_before_the_last_handler_runs_and_commit_together():
    def look(actor, msg):
        return [msg.reply(sql("select count(*), count(distinct xmin::text) from zoo_historicalcounter")[0])]

    outcomes = execute([*adds(), Command(Counter, do(look), key="last")])
    written, transactions = outcomes[-1].check().reply
    assert (written > MANY / 2, transactions) == (True, 1)
    assert sql("select count(distinct xmin::text) from zoo_historicalcounter") == [(1,)]
    assert sum(Counter.objects.values_list("count", flat=True)) == PendingEvent.objects.count() == MANY
    versions = list(PendingEvent.objects.filter(key="0").order_by("id").values_list("version", flat=True))
    assert versions == list(range(1, count("0") + 1))
    assert list(findings(engine_checks())) == []


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize("at", [0, MANY // 2, MANY])
def test_a_value_that_fails_in_any_part_fails_only_its_own_message(at, inside):
    commands = adds()
    commands.insert(at, Command(Counter, Add(2**31), key="0"))
    outcomes = (transaction.atomic(execute) if inside else execute)(commands)
    assert errors(outcomes) == [None] * at + [DataError] + [None] * (MANY - at)
    assert sum(Counter.objects.values_list("count", flat=True)) == MANY


def test_a_handler_that_swallows_an_earlier_parts_error_gets_nothing_acknowledged_and_lost(after_every_message):
    def careless(actor, msg):
        with suppress(Exception), transaction.atomic():
            Keeper.objects.create(name="kept")

    outcomes = execute([Command(Counter, m, key=k) for k, m in [("a", Add(2**31)), ("b", do(careless))]])
    assert (errors(outcomes), Keeper.objects.count()) == ([DataError, None], 1)


def test_handlers_that_refuse_on_any_database_error_are_not_blamed_for_an_earlier_part(after_every_message):
    def keep(actor, msg):
        try:
            with transaction.atomic():
                Keeper.objects.create(name=actor.key)
        except DatabaseError:
            raise TooMuch from None

    commands = [Command(Counter, m, key=k) for k, m in [("a", Add(2**31)), ("b", do(keep)), ("c", do(keep))]]
    assert (errors(execute(commands)), Keeper.objects.count()) == ([DataError, None, None], 2)


def test_a_handler_that_dooms_the_transaction_fails_while_a_part_is_under_way(after_every_message):
    def doom(actor, msg):
        actor.count += 10
        transaction.set_rollback(True)

    assert (errors(batch(Add(), do(doom))), count()) == ([None, TransactionManagementError], 1)


def test_a_handler_may_copy_while_a_part_is_under_way(after_every_message):
    def copy(actor, msg):
        with connection.cursor() as cursor, cursor.copy("copy zoo_keeper (name) from stdin") as rows:
            rows.write_row(["kept"])

    assert (errors(batch(Add(), do(copy), Add())), count(), Keeper.objects.count()) == ([None] * 3, 2, 1)


def test_moves_children_timers_and_jobs_carry_over_from_part_to_part(after_every_message):
    def leave(door, msg):
        del door.visitors[0]
        door.visitors[0].name = "renamed"

    later, never = (SetTimer(name, Add(), after=timedelta(hours=1)) for name in ("later", "never"))
    messages = [Open(), Entered("ann"), Entered("bob"), returning(later, never, job(print)), do(leave), Close()]
    outcomes = batch(*messages, returning(CancelTimer("never"), job(print)), key="d", model=Door)
    assert not any(errors(outcomes))
    door = stored("d", Door)
    assert (door.status, [visitor.name for visitor in door.visitors]) == ("closed", ["renamed"])
    assert ([timer.timer for timer in Timer.objects.all()], OutboxJob.objects.count()) == (["later"], 2)
    assert list(findings(engine_checks())) == []


def test_a_letter_from_an_earlier_part_is_read_once_by_a_later_ask(after_every_message):
    b = Counter.ref("b")
    outcomes = batch(Add(), returning(Tell(b, Add(10))), Add(), do(lambda actor, msg: [msg.reply(b.ask(Add()))]))
    assert (outcomes[-1].check().reply, count("b"), Letter.objects.count()) == (11, 11, 0)
