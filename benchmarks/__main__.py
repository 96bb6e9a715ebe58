"""Measure each case and then its peer, and print a Markdown table of the medians."""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

import django
from django.core.management import call_command

from benchmarks import baseline, peers
from benchmarks.harness import Case, cases, database
from config.embedded.lease import lease
from config.embedded.server import Server

MODULES = ["actors", "commands", "web", "admin", "files", "providers", "rollout"]
#: Each takes a database of its own, a case's name, the number of stored orders and of runs.
PEERS: dict[str, Callable[[str, str, int, int], float | None]] = {"baseline": baseline.measure, **peers.MEASURES}


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def postgres() -> Iterator[str]:
    """The server in DATABASE_URL, or else a throwaway embedded one."""
    with tempfile.TemporaryDirectory(prefix="orderkeep-bench-") as folder:
        os.environ["ORDERKEEP_DATA"] = folder
        if given := os.environ.get("DATABASE_URL"):
            yield given
            return
        Path(folder).chmod(0o711)  # Under root, PostgreSQL runs as another account.
        with lease(server := Server(Path(folder))):
            yield server.url


def row(case: Case, ours: float, theirs: float | None) -> str:
    if case.most_ms:
        return f"| {case.name} | {ours:,.1f} ms | | | | at most {case.most_ms:,g} ms |"
    peer = [str(case.peer), f"{theirs:,.1f}", f"{ours / theirs:.1f}x"] if theirs else ["", "", ""]
    return "| " + " | ".join([case.name, f"{ours:,.1f}", *peer, f"{case.target:g}x" if case.target else ""]) + " |"


def main(options: argparse.Namespace, stack: ExitStack) -> None:
    server = stack.enter_context(postgres())
    own_database = cache(lambda name: stack.enter_context(database(server, f"bench_{name}", options.keep)))
    os.environ |= {"DATABASE_URL": own_database("orderkeep"), "DJANGO_SETTINGS_MODULE": "config.settings"}
    os.environ["ORDERKEEP_EXTRA_APPS"] = "benchmarks.workload"
    django.setup()
    call_command("migrate", run_syncdb=True, verbosity=0)
    shop, *_ = [import_module(f"benchmarks.{name}") for name in ("shop", *MODULES)]
    if unknown := set(options.cases) - set(cases):
        raise SystemExit(f"There is no case {', '.join(unknown)}. Choose from {', '.join(cases)}.")
    shop.stock_up(options.orders, say)

    @cache
    def peer_rate(peer: str, name: str) -> float | None:
        return None if options.alone else PEERS[peer](own_database(peer), name, options.orders, options.repeat)

    print("| Case | Orderkeep, per second | Peer | Peer, per second | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
    with shop.sequencing():
        for case in (cases[name] for name in options.cases or cases):
            ours = statistics.median(case.measure() for _ in range(options.repeat))
            print(row(case, ours, peer_rate(case.peer, case.peer_case) if case.peer else None), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", help="the cases to run; all of them by default")
    parser.add_argument("--orders", type=int, default=100_000, help="orders stored before timing")
    parser.add_argument("--repeat", type=int, default=3, help="runs of each case")
    parser.add_argument("--alone", action="store_true", help="measure no peer")
    parser.add_argument("--keep", action="store_true", help="with DATABASE_URL, keep the databases for the next run")
    with ExitStack() as exits:
        main(parser.parse_args(), exits)
