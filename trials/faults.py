"""The faults, and their seeded schedule. Each goes to a process or a connection of the trial's own stack."""

import queue
import random
import shutil
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil

from trials.cards import CardShop
from trials.overrides import LEASE
from trials.rig.processes import Process, poll


class Faults:
    def __init__(self, cards: CardShop, seed: int, only: Sequence[str] = ()) -> None:
        self.cards, self.load, self.stack, self.random = cards, cards.load, cards.load.stack, random.Random(seed)
        self.dealt: Counter[str] = Counter()
        #: Frozen workers whose job another took over, and that then came back with a stale answer.
        self.takeovers = 0
        #: Processes that ended by themselves, as one does that starts while the database is down.
        self.exits: list[str] = []
        kinds: list[Callable[[], None]] = [
            self.kill_web,
            self.kill_worker,
            self.kill_beat,
            self.freeze_worker,
            self.restart_postgres,
            self.drop_database_connections,
            self.cut_network,
            self.drop_receivers_answers,
            self.outage,
            self.restore,
            *([self.flush_broker, self.stop_broker] if self.stack.broker else []),
        ]
        self.schedule = self._rounds([kind for kind in kinds if not only or kind.__name__ in only])

    def deal(self) -> None:
        """The next fault, after a pause in which the load goes on."""
        time.sleep(self.random.uniform(0.2, 1.2))
        fault = next(self.schedule)
        fault()
        self.dealt[fault.__name__] += 1
        self._revive()

    def heal(self) -> None:
        for host in self.stack.hosts:
            self._await(host)

    def kill_web(self) -> None:
        self._kill(self.stack.webs)

    def kill_worker(self) -> None:
        self._kill(self.stack.workers)

    def kill_beat(self) -> None:
        self._kill(self.stack.beats)

    def freeze_worker(self) -> None:
        """Stops a worker in the middle of a webhook, until another has taken that job over.

        The frozen one then hears "come back in an hour", and its successor "try again". Only the fence keeps
        the stale answer from putting off a job that is no longer its own.
        """
        lease = LEASE.total_seconds()
        with self.stack.hooks.holding() as held, suppress(queue.Empty):
            stale = held.get(timeout=20)
            frozen = [worker for worker in self.stack.workers if worker.has_port(stale.port)]
            try:
                for worker in frozen:
                    worker.send(signal.SIGSTOP)
                # One that comes sooner is itself a straggler from an earlier lease.
                while (successor := held.get(timeout=2 * lease)).at < stale.at + lease / 2:
                    successor.answer.put((500, 0))
                stale.answer.put((503, 3600))
            finally:
                stale.answer.put((500, 0))
                for worker in frozen:
                    worker.send(signal.SIGCONT)
            time.sleep(lease / 4)
            successor.answer.put((500, 0))
            self.takeovers += len(frozen)

    def restart_postgres(self) -> None:
        self.stack.postgres.stop_immediately()
        time.sleep(self.random.uniform(0, 1))
        self.stack.postgres.start()
        self.stack.postgres.await_ready()

    def drop_database_connections(self) -> None:
        self.stack.postgres.query(
            """select pg_terminate_backend(pid) from pg_stat_activity
               where backend_type = 'client backend' and pid <> pg_backend_pid()"""
        )

    def cut_network(self) -> None:
        """Several times over, to meet a commit on its way."""
        for _ in range(5):
            self.stack.relay.cut()
            time.sleep(self.random.uniform(0.05, 0.3))

    def drop_receivers_answers(self) -> None:
        self.stack.hooks.to_drop = self.stack.mailbox.to_drop = 5

    def flush_broker(self) -> None:
        assert self.stack.broker
        self.stack.broker.flush()

    def stop_broker(self) -> None:
        assert self.stack.broker
        self.stack.broker.kill()
        time.sleep(self.random.uniform(1, 3))
        self.stack.broker.start()
        self.stack.broker.await_ready()

    def outage(self) -> None:
        """Every host is down while customers pay and deadlines pass, the load's short ones too."""
        self.heal()
        pay_and_wait = self.cards.stage_outage()
        with self._all_down():
            pay_and_wait()

    def restore(self) -> None:
        """A backup, more orders, the loss of the database, and the manual's steps.

        The load rests meanwhile, so all that the restore undoes is the card shop's, and the checker excuses nothing.
        """
        self.heal()
        backup = self.stack.folder / "backup"
        with self.load.paused():
            self.stack.drain()
            self.stack.require("backup", str(backup))
            with self.cards.around_restore(), self._all_down():
                self.stack.postgres.lose_database()
                self.stack.require("restore", str(backup))
                self.stack.require("reconcile")
        shutil.rmtree(backup)

    @contextmanager
    def _all_down(self) -> Iterator[None]:
        for host in self.stack.hosts:
            host.send(signal.SIGSTOP)  # So that none works on while the others are killed.
        for host in self.stack.hosts:
            _end(host)
        yield
        for host in self.stack.hosts:
            host.start()
        self.heal()

    def _rounds(self, kinds: list[Callable[[], None]]) -> Iterator[Callable[[], None]]:
        """Each round has every kind once, so even a short run leaves none out."""
        while True:
            yield from self.random.sample(kinds, len(kinds))

    def _kill(self, hosts: Sequence[Process]) -> None:
        """They take turns, so that each is killed, and each while it works."""
        host = hosts[self.dealt[f"kill_{hosts[0].name.partition('-')[0]}"] % len(hosts)]
        self._await(host)
        _end(host)
        host.start()

    def _await(self, host: Process) -> None:
        def is_back() -> bool:
            self._revive()
            return host.is_ready()

        if not poll(is_back, 120):
            raise host.failure("did not come back")

    def _revive(self) -> None:
        """What a process manager does."""
        for host in self.stack.hosts:
            if not host.alive:
                self.exits.append(f"{host.name}: {host.log.read_text(errors='replace').strip()[-200:]}")
                host.start()


def _end(host: Process) -> None:
    family = host.family()
    host.kill()
    poll(lambda: all(map(_has_ended, family)), 10)


def _has_ended(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.status() == psutil.STATUS_ZOMBIE)
    return True
