"""Load and faults together, and then the checker. Also the proof that the checker can fail."""

import time
from collections.abc import Sequence
from pathlib import Path

from trials import checks, evidence, report
from trials.cards import card_shop
from trials.faults import Faults
from trials.load import Load
from trials.overrides import BREAK
from trials.rig.debian import Packages
from trials.rig.stack import Layout, Stack, running

MOST_A_SECOND = 2000
LONGEST_SECONDS = 3600

#: What is broken, the faults to go with it, the checks that must fail, and the others that may.
PROOFS: list[tuple[list[str], list[str], set[str], set[str]]] = [
    (["lock"], ["drop_receivers_answers"], {"lock"}, {"answers"}),
    (["version"], ["drop_receivers_answers"], set(), set()),
    (["lock", "version"], ["drop_receivers_answers"], {"commands", "audit"}, {c.__name__ for c in checks.CHECKS}),
    (["fence"], ["freeze_worker"], {"effects"}, set()),
    (["numbering"], ["restore"], {"restores"}, set()),
    (["question"], ["outage"], {"outages"}, set()),
]

_UNIQUE_VERSIONS = """select conrelid::regclass::text, conname from pg_constraint
    where conrelid::regclass::text like 'orders_historical%' and pg_get_constraintdef(oid) = 'UNIQUE (id, version)'"""


def run(
    folder: Path,
    packages: Packages,
    broker: str,
    seed: int,
    commands: int,
    faults: int,
    broken: Sequence[str] = (),
    only: Sequence[str] = (),
) -> dict[str, list[str]]:
    """Goes on until both counts are reached, and gives the checker's findings."""
    env = {"ORDERKEEP_EXTRA_APPS": "trials.overrides", BREAK: " ".join(broken)}
    with running(folder, packages, Layout(broker=broker, relayed=True, env=env)) as stack:
        constraints = stack.postgres.query(_UNIQUE_VERSIONS)
        for table, name in constraints if "version" in broken else ():
            stack.postgres.query(f'alter table {table} drop constraint "{name}"')
        rate = min(max(commands / 25, 200), MOST_A_SECOND)
        load = Load(stack, seed, rate)
        with card_shop(load) as cards:
            _deal(dealer := Faults(cards, seed, only), commands, faults)
            _report_faults(dealer)
            report.figures(seen := evidence.gather(load, cards.finish()))
    findings = checks.judge(seen)
    # The write path runs such a command again, so its client may never know.
    if stopped := _violations(stack, [name for _, name in constraints]):
        findings["lock"] = [f"{stopped:,} writes got past the lock, and the history's unique version stopped them"]
    report.verdict(findings)
    return findings


def prove(folder: Path, packages: Packages, broker: str, seed: int) -> bool:
    """True if the checker fails in the expected way for each broken defence."""
    proven = True
    for broken, only, must_fail, may_fail in PROOFS:
        print(f"Without the {' and the '.join(broken)}", flush=True)
        failed = run(folder / "-".join(broken), packages, broker, seed, 3000, 3, broken, only).keys()
        as_expected = must_fail <= failed <= must_fail | may_fail
        report.say("as expected", "yes" if as_expected else f"NO: these should fail: {sorted(must_fail)}")
        proven &= as_expected
    return proven


def _deal(dealer: Faults, commands: int, faults: int) -> None:
    load, started = dealer.load, time.monotonic()
    with load.running():
        for number in range(1, faults + 1):
            # The faults are spread over the commands, so that a slow machine does not spend its time restarting.
            load.reach(commands * number // faults, started + LONGEST_SECONDS)
            dealer.deal()
            if not number % 20:
                report.say(f"after {number} faults", f"{len(load.notes.done):,} commands")
        dealer.heal()
    report.say("seconds under load", round(time.monotonic() - started))


def _report_faults(dealer: Faults) -> None:
    report.say("faults", dealer.dealt.total())
    for kind, count in sorted(dealer.dealt.items()):
        report.say(f"  {kind.replace('_', ' ')}", count)
    report.say("frozen workers overtaken", dealer.takeovers)
    report.say("processes that ended by themselves", len(dealer.exits))
    for ending in dealer.exits[:3]:
        report.say("", " ".join(ending.split()))


def _violations(stack: Stack, constraints: list[str]) -> int:
    log = stack.postgres.log.read_text(errors="replace")
    return sum(log.count(f'violates unique constraint "{name}"') for name in constraints)
