"""The same workload and checker on each database, broker and pooler, with the product's own leases and pauses."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from trials import checks, evidence, probes, report
from trials.cards import Staged
from trials.load import Load
from trials.rig.databases import Postgres
from trials.rig.debian import Packages
from trials.rig.processes import ROOT, Process, TrialError
from trials.rig.stack import Layout, running

COMMANDS, RATE = 2000, 400
DEBIAN = "postgresql-15", "redis-server", "redis-tools", "rabbitmq-server", "pgbouncer", "libfaketime"

SYSTEM = "usr/lib/postgresql/15/bin"

_LAYOUTS = {
    "15-redis": Layout(SYSTEM, "redis"),
    "15-rabbitmq": Layout(SYSTEM, "rabbitmq"),
    "18-redis": Layout(None, "redis"),
    "18-rabbitmq": Layout(None, "rabbitmq"),
    "pgbouncer-direct": Layout(SYSTEM, "redis", pooled=True, direct_url=True),
    "pgbouncer-only": Layout(None, "database", pooled=True),
    "hosts-slow": Layout(SYSTEM, "redis", database_ahead=3600),
    "hosts-fast": Layout(SYSTEM, "redis", database_ahead=-3600),
}
PARTS = [*_LAYOUTS, "suites"]


def run(folder: Path, packages: Packages, parts: Sequence[str], seed: int) -> bool:
    if unknown := set(parts) - set(PARTS):
        raise TrialError(f"There is no part {', '.join(unknown)}. Choose from {', '.join(PARTS)}.")
    packages.unpack(*DEBIAN)
    passed = True
    for part in parts or PARTS:
        print(part, flush=True)
        if part == "suites":
            passed &= _suites(folder, packages)
        else:
            passed &= _work(folder / part, packages, replace(_LAYOUTS[part], beats=2), seed)
    return passed


def _work(folder: Path, packages: Packages, layout: Layout, seed: int) -> bool:
    with running(folder, packages, layout) as stack:
        report.say("PostgreSQL", stack.postgres.query("show server_version")[0][0])
        if layout.pooled:
            report.say("PgBouncer", subprocess.check_output(["pgbouncer", "-V"], env=packages.env).split()[1].decode())
        ahead = round(stack.postgres.clock_ahead().total_seconds())
        if abs(ahead - layout.database_ahead) > 10:
            raise TrialError("libfaketime has not moved the database's clock.")
        report.say("seconds the database is ahead", ahead)
        load = Load(stack, seed, RATE)
        with load.running():
            load.reach(COMMANDS, time.monotonic() + 600)
        stack.drain()
        found = {"lease": list(probes.a_lease_is_respected(load))}
        found["sigterm"] = [*probes.web_finishes_its_request(load), *probes.worker_finishes_its_job(load)]
        seen = evidence.gather(load, Staged())
        found["back office"] = list(probes.the_back_office_opens(stack))
        found["backup"] = list(probes.a_backup_restores(stack))
        found["exits"] = [f"{host.name} ended by itself" for host in stack.hosts if not host.alive]
        for host in stack.hosts:
            host.send(signal.SIGTERM)
        found["exits"] += [f"{host.name} ended with status {code}" for host in stack.hosts if (code := host.wait())]
        # libfaketime shows a signal handler the real time, so PostgreSQL's own timeouts misfire and get logged.
        found["logs"] = [] if layout.database_ahead else _complaints(stack.hosts)
    report.figures(seen)
    report.verdict(findings := checks.judge(seen) | {name: lines for name, lines in found.items() if lines})
    return not findings


def _complaints(hosts: list[Process]) -> list[str]:
    """Nothing was done to them, so there should be none."""
    lines = [f"{host.name}: {line}" for host in hosts for line in host.log.read_text().splitlines()]
    return [line[:300] for line in lines if "error" in line.lower() or "critical" in line.lower()]


def _suites(folder: Path, packages: Packages) -> bool:
    with Postgres(folder, packages.env, packages.find(SYSTEM)) as postgres:
        postgres.await_ready()
        command = [sys.executable, "-m", "pytest", "-q", "--numprocesses=3", "--dist=worksteal"]
        command += ["tests/actors", "tests/examples", "tests/orders"]
        # The provider trial backs up and restores, which takes this version's programs.
        env = os.environ | packages.env | {"DATABASE_URL": postgres.url()}
        env["PATH"] = f"{postgres.programs}{os.pathsep}{env['PATH']}"
        return not subprocess.run(command, cwd=ROOT, env=env).returncode
