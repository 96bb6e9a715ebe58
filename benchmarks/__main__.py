"""Measure each case and then its peer, and print a Markdown table of the medians."""

import argparse
import fnmatch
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

from benchmarks import chart, peers
from benchmarks.harness import Case, cases, database
from benchmarks.peers import with_baseline, with_vendure
from config.embedded.lease import lease
from config.embedded.server import Server

MODULES = [
    "day",
    "real",
    "actors",
    "commands",
    "crowds",
    "web",
    "admin",
    "files",
    "providers",
    "rollout",
    "lifecycle",
    "upkeep",
    "books",
    "locations",
    "customers",
    "channels",
    "upgrade",
]
#: Each takes a database of its own, a case's name, the number of stored orders and of runs.
PEERS: dict[str, Callable[[str, str, int, int], float | None]] = {
    "baseline": with_baseline.measure,
    "vendure": with_vendure.measure,
    **peers.MEASURES,
}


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


def row(*cells: str) -> None:
    print("| " + " | ".join([*cells, *[""] * (6 - len(cells))]) + " |", flush=True)


def medians(case: Case, repeat: int) -> dict[str, float]:
    runs = [case.measure() for _ in range(case.runs or repeat)]
    figures = [run if isinstance(run, dict) else {"": run} for run in runs]
    return {name: statistics.median(run[name] for run in figures) for name in figures[0]}


def verdict(target: str, met: bool) -> str:
    return target if met else f"{target}, missed"


def choose(patterns: list[str]) -> list[Case]:
    if not patterns:
        return [case for case in cases.values() if case.has_target]
    if unknown := [pattern for pattern in patterns if not fnmatch.filter(cases, pattern)]:
        raise SystemExit(f"There is no case {', '.join(unknown)}. Choose from {', '.join(cases)}.")
    matches = (cases[name] for pattern in patterns for name in fnmatch.filter(cases, pattern))
    return [case for case in matches if not case.runs or case.name in patterns]


def main(options: argparse.Namespace, stack: ExitStack) -> None:
    server = stack.enter_context(postgres())
    own_database = cache(lambda name: stack.enter_context(database(server, f"bench_{name}", options.keep)))
    os.environ |= {"DATABASE_URL": own_database("orderkeep"), "DJANGO_SETTINGS_MODULE": "config.settings"}
    os.environ["ORDERKEEP_EXTRA_APPS"] = "benchmarks.workload"
    os.environ["SECRET_KEY"] = "a kept database opens only with the key that it was made with"
    django.setup()
    call_command("migrate", run_syncdb=True, verbosity=0)
    shop, *_ = [import_module(f"benchmarks.{name}") for name in ("shop", *MODULES)]
    stack.callback(import_module("actors.rollout.presence").presence.withdraw)
    chosen = choose(options.cases)
    shop.stock_up(options.orders, say)

    @cache
    def peer_rate(peer: str, name: str) -> float | None:
        return None if options.alone else PEERS[peer](own_database(peer), name, options.orders, options.repeat)

    print("| Case | Orderkeep, per second | Peer | Peer, per second | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
    ratios = []
    with shop.sequencing():
        for case in chosen:
            (_, ours), *others = medians(case, options.repeat).items()
            rates = {peer: theirs for peer in case.peers if (theirs := peer_rate(peer.name, peer.case or case.name))}
            for peer, theirs in rates.items():
                ratios.append((case.name, peer.name, ratio := ours / theirs, peer.target))
                target = verdict(f"{peer.target:g}x", ratio >= peer.target)
                row(case.name, f"{ours:,.1f}", peer.name, f"{theirs:,.1f}", f"{ratio:.1f}x", target)
            if case.most_ms:
                row(case.name, f"{ours:,.1f} ms", "", "", "", verdict(f"{case.most_ms:g} ms", ours <= case.most_ms))
            elif not rates:
                target = verdict(f"{case.least:g}", ours >= case.least) if case.least else ""
                row(case.name, f"{ours:,.1f}", "", "", "", target)
            for name, figure in others:
                row(f"{case.name}, {name}", f"{figure:,.1f}")
    if options.chart and ratios:
        options.chart.write_text(chart.svg(ratios))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", help="names or patterns such as '*'; by default, the cases with a target")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the ratios into this file")
    parser.add_argument("--orders", type=int, default=100_000, help="orders stored before timing")
    parser.add_argument("--repeat", type=int, default=3, help="runs of each case")
    parser.add_argument("--alone", action="store_true", help="measure no peer")
    parser.add_argument("--keep", action="store_true", help="with DATABASE_URL, keep the databases for the next run")
    with ExitStack() as exits:
        main(parser.parse_args(), exits)
