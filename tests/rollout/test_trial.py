"""Old and new workers side by side under load, through each kind of change.

The short form makes all the changes in one deployment. `make rollout-trial` deploys them one by one, under more load.
"""

import os
import subprocess

import psycopg
import pytest

from tests.config.installation import wait_for
from tests.rollout.conftest import Process

CHANGES = [
    *("add_column", "rename_column", "remove_column"),
    *("add_field", "rename_field", "remove_field", "rename_class"),
    *("add_step", "reorder_steps", "rename_step", "remove_step"),
]
FULL = "ROLLOUT_LOADS" in os.environ
#: How many loads are sent while two releases run together.
LOADS = int(os.environ.get("ROLLOUT_LOADS", 60))

LOAD = "select tank, serial, amount, extra from mill_record where seen_by = '{}'"
SENT = LOAD.format("sender")
VERSIONS = "select count(*) from mill_historicaltank h where h.id = t.id and h.release like '%add_column%'"
#: For each promise, a query for what breaks it, and a statement that would.
PROMISES = {
    **{
        f"the {reader} got each load whole, once": (
            f"({SENT} except all {LOAD.format(reader)}) union all ({LOAD.format(reader)} except all {SENT})",
            f"update mill_record set extra = 0 where seen_by = '{reader}'",
        )
        for reader in ("job", "projection")
    },
    "each tank holds what was sent": (
        f"""select tank from (select tank, sum(amount + extra) from ({SENT}) sent group by 1) sums
            full join mill_tank on key = tank where total is distinct from sum""",
        "update mill_tank set total = total - 1",
    ),
    "old code kept the values of the new column": (
        f"select key from mill_tank t where weighings <> 1 + ({VERSIONS})",
        "update mill_tank set weighings = 1",
    ),
    "each row equals its newest history": (
        """select key from mill_tank t where not coalesce((
             select to_jsonb(h) @> to_jsonb(t) from mill_historicaltank h where h.id = t.id
             order by version desc limit 1), false)""",
        "update mill_historicaltank set last_serial = null",
    ),
    "each workflow took the steps that it began with": (
        """select key from mill_milling m full join mill_log l using (key)
           where status is distinct from 'DONE' or promised is distinct from entries""",
        "update mill_log set entries = entries - 'inspect'",
    ),
}
WAITING = """select (select count(*) from actors_letter) + (select count(*) from actors_timer)
    + (select count(*) from actors_outboxjob) + (select count(*) from actors_pendingevent)
    + (select max(position) from actors_feedevent) - (select max(position) from actors_feedcursor)"""


def deploy(install, changes):
    process = Process(install.spawn(" ".join(changes), "-m", "tests.rollout.mill.process", stdin=subprocess.PIPE))
    for command in "makemigrations --noinput", "migrate":
        assert "REFUSED" not in (output := process(f"manage({command!r})")), output
    return process


def let_pass(install, loads):
    (sent,) = install.sql(count := f"select count(*) from ({SENT}) sent")
    wait_for(lambda: install.sql(count)[0] >= sent + loads)


def retire(process):
    process("[stop(work) for work in list(threads)]")
    assert process("errors.getvalue()") == ""
    process.end()


def broken(db):
    return [promise for promise, (query, _) in PROMISES.items() if db.execute(query).fetchone()]


@pytest.mark.slow
@pytest.mark.timeout(1200 if FULL else 300)
def test_no_value_is_lost_and_no_step_is_skipped_or_repeated(install):
    install.env["DJANGO_SETTINGS_MODULE"] = "tests.rollout.mill.settings"
    old = deploy(install, [])
    old("start(send), start(drain)")
    let_pass(install, 10)
    for count in range(1, len(CHANGES) + 1) if FULL else [len(CHANGES)]:
        new = deploy(install, CHANGES[:count])
        # At first only the old worker is there to meet what the new code sends, and at last only the new one.
        new("start(send)")
        let_pass(install, LOADS // 3)
        new("start(drain)")
        let_pass(install, LOADS)
        if "remove_column" in CHANGES[count - 1 : count] or not FULL:
            assert f"stirs of mill.Tank is in use by process.py (process {old.pid}" in new("manage('states prune')")
        old("stop(drain)")
        let_pass(install, LOADS // 3)
        retire(old)
        old = new

    assert "Dropped the column stirs" in new("manage('states prune')")
    new("stop(send)")
    wait_for(lambda: install.sql(WAITING) == [0])
    assert "REFUSED" not in new("manage('states check')")
    retire(new)
    assert install.sql("select error from actors_deadletter") == []
    with psycopg.connect(install.url) as db:
        assert broken(db) == []
        for promise, (_, damage) in PROMISES.items():
            db.execute(damage)
            assert promise in broken(db)
            db.rollback()
    counts = install.sql(f"select count(*) from ({SENT}) sent union all select count(*) from mill_milling")
    print("{:,} loads and {:,} workflows kept every promise.".format(*counts))
