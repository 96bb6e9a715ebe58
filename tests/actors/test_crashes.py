"""Real processes, killed at the worst moment."""

import signal
import socket
from collections import Counter as Tally
from collections import defaultdict
from datetime import timedelta

import pytest

from actors import Command, Pipe, SetTimer, Tell, execute
from actors.models import DeadLetter, Letter, OutboxJob, ProcessReport, Timer
from tests.actors.cast import count, returning, sql, stored
from tests.actors.zoo.jobs import Write
from tests.actors.zoo.messages import Add, Die, Heard, Open, Stall
from tests.actors.zoo.models import Counter, Door
from tests.config.installation import wait_for

pytestmark = pytest.mark.usefixtures("commits")
a, b = Counter.ref("a"), Counter.ref("b")
WATCH_TASKS = """
from config.celery import app
with app.connection() as broker:
    receiver = app.events.Receiver(broker, {"task-received": lambda task: print(task["name"], task["kwargs"])})
    receiver.on_consume_ready = lambda *args, **kwargs: print("watching")
    receiver.capture(limit=None, wakeup=False)
"""


def restart_until(processes, done, after_death=lambda: None):
    """Start a worker again whenever it dies. Gives the number of deaths."""
    for deaths in range(20):
        worker = processes.worker()
        wait_for(lambda worker=worker: worker.poll() or done())
        if worker.poll() is None:
            return deaths
        assert worker.returncode == -signal.SIGKILL
        after_death()
    raise AssertionError("The workers go on dying.")


def test_a_worker_killed_in_a_handler_leaves_the_message_to_be_applied_once(processes, tmp_path):
    a.tell(Add(10)), a.tell(Stall(str(tmp_path / "go")))
    worker = processes.worker()
    wait_for((tmp_path / "go.reached").exists)
    worker.kill()
    (tmp_path / "go").touch()
    processes.worker()
    wait_for(lambda: not Letter.objects.exists())
    assert (count(), DeadLetter.objects.count()) == (11, 0)


@pytest.mark.parametrize("lethal", [Tell(a, Die()), SetTimer("t", Die(), after=timedelta())], ids=["letter", "timer"])
def test_a_message_that_kills_its_worker_every_time_is_parked_and_the_others_are_applied(lethal, processes):
    a.ask(returning(*[Tell(a, Add())] * 5, lethal, *[Tell(a, Add()), Tell(b, Add())] * 5))
    deaths = restart_until(processes, lambda: not (Letter.objects.exists() or Timer.objects.exists()))
    dead = DeadLetter.objects.get()
    assert (dead.name, dead.error) == ("die", "Lethal: Its worker died on every attempt.")
    assert (count("a"), count("b")) == (10, 5)
    assert deaths >= Counter.max_attempts


def test_a_job_that_kills_its_worker_every_time_is_parked_and_those_claimed_with_it_go_out(processes, time, tmp_path):
    log = tmp_path / "log"
    jobs = {str(n): Write(str(log), "", then_die=n == 4) for n in range(10)}
    jobs["4"] = Pipe(jobs["4"], then=Heard("lethal"))
    execute([Command(Counter, returning(job), key=key) for key, job in jobs.items()])
    restart_until(
        processes, lambda: stored("4").notes and not OutboxJob.objects.exists(), lambda: time.advance(hours=1)
    )
    runs = Tally(log.read_text().split())
    assert (set(runs), runs["4"], DeadLetter.objects.get().key) == (set(jobs), Write.max_attempts, "4")
    assert stored("4").notes == [["lethal", None, "TIMEOUT"]]


def test_four_workers_send_a_thousand_jobs_once_each_and_in_order_per_key(processes, tmp_path):
    log = tmp_path / "log"
    for _ in range(4):
        processes.worker()
    listening = "select 1 from pg_stat_activity where datname = current_database() and query = 'listen actors'"
    wait_for(lambda: len(sql(listening)) >= 4)
    jobs = returning(*[Write(str(log), str(n)) for n in range(20)])
    execute([Command(Counter, jobs, key=str(key)) for key in range(50)])
    wait_for(lambda: not OutboxJob.objects.exists())
    sent = defaultdict(list)
    for key, n in map(str.split, log.read_text().splitlines()):
        sent[key].append(int(n))
    assert list(sent.values()) == [list(range(20))] * 50


@pytest.fixture
def dead_broker():
    """A port of ours that refuses every connection."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield f"amqp://127.0.0.1:{port.getsockname()[1]}"


def test_commands_succeed_while_the_broker_is_down_and_their_work_waits_for_it(dead_broker, processes, tmp_path):
    log = tmp_path / "log"
    cut_off = processes.celery("worker", CELERY_BROKER_URL=dead_broker)
    a.ask(returning(Write(str(log), "backlog"), Tell(b, Add())))
    wait_for(ProcessReport.objects.filter(name__contains=f"process {cut_off.pid} ").exists)
    a.ask(returning(Write(str(log), "fresh")))
    assert (OutboxJob.objects.count(), Letter.objects.count()) == (2, 1)
    processes.celery("worker")
    wait_for(lambda: count("b") == 1 and not OutboxJob.objects.exists())
    assert log.read_text() == "a backlog\na fresh\n"


def test_a_lane_that_is_routed_waits_for_its_own_worker_and_shows_in_the_task_events(processes, tmp_path):
    log, routes = tmp_path / "log", {"ORDERKEEP_ROUTES": "slow/write=aside"}
    processes.celery("worker", **routes)
    for tenant in "slow", "quick":
        Counter.ref(tenant, tenant=tenant).ask(returning(Write(str(log), "")))
    wait_for(lambda: list(OutboxJob.objects.values_list("tenant", flat=True)) == ["slow"])
    assert log.read_text().split() == ["quick"]
    watcher = processes.start("-uc", WATCH_TASKS, DJANGO_SETTINGS_MODULE="tests.settings")
    assert watcher.stdout.readline() == "watching\n"
    processes.celery("worker", "--task-events", ORDERKEEP_WORKER_QUEUES="aside", **routes)
    assert watcher.stdout.readline() == "actors.outbox {'tenant': 'slow', 'destination': 'write', 'job': 'write'}\n"
    wait_for(lambda: not OutboxJob.objects.exists())


def test_three_day_timers_fire_once_with_two_beats_a_killed_worker_and_a_flushed_broker(processes, time):
    execute([Command(Door, Open(), key=str(n)) for n in range(100)])
    a.ask(returning(SetTimer("t", Add(), after=timedelta(days=3))))
    first = processes.celery("worker")
    processes.celery("beat"), processes.celery("beat")
    wait_for(lambda: sql("select 1 from pg_tables where schemaname = 'pgmq' and tablename = 'q_celery'"))
    time.advance(days=2)
    wait_for(lambda: not Door.objects.filter(status="open").exists())
    first.kill()
    wait_for(lambda: sql("delete from pgmq.q_celery returning 1"))
    processes.celery("worker")
    assert count() == 0
    time.advance(days=2)
    wait_for(lambda: not Timer.objects.exists())
    assert (count(), Door.history.filter(history_command="close").count()) == (1, 100)
