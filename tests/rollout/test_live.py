"""Old and new releases of one machine, as real processes on one database."""

import pytest
from psycopg.errors import CheckViolation

from tests.config.installation import wait_for

OLD, BOTH, NEW = "PARKED", "PARKED REVIEW", "REVIEW"
REPORTS = "select name from actors_processreport"


def under_traffic(install, release):
    process = install.start(release)
    process("traffic.start()")
    served(process, "touch")
    return process


def served(process, what):
    """Waits for another request with this outcome."""
    before = process(f"tally[{what!r}]")
    wait_for(lambda: process(f"tally[{what!r}]") > before)


def retire(process):
    tally = process("stop()")
    process.end()
    assert [outcome for outcome in tally if outcome.startswith("FAILED")] == []


@pytest.mark.timeout(600)  # It starts some twenty processes, one after another.
def test_a_state_is_added_and_another_removed_under_traffic_and_only_in_order(install):
    install.migrate(OLD)
    old = under_traffic(install, OLD)

    assert "rename" in install.refuse(NEW, "makemigrations")
    assert "does not allow the state REVIEW" in install.refuse(BOTH, "states check")
    assert "does not allow REVIEW yet" in install.refuse(BOTH, "states enable desk.Ticket REVIEW")
    both = under_traffic(install, BOTH)
    served(both, "review not enabled")

    assert "states enable desk.Ticket REVIEW" in install.migrate(BOTH)
    served(both, "review not enabled")
    assert "REVIEW is not enabled" in install.refuse(BOTH, "states move desk.Ticket PARKED REVIEW")
    refusal = install.refuse(BOTH, "states enable desk.Ticket REVIEW")
    assert f"process {old.pid} on" in refusal
    assert f"process {both.pid} on" not in refusal
    assert f"upgrade or stop process.py (process {old.pid}" in install.run(BOTH, "states status")
    assert install.sql("select count(*) from desk_ticket where status = 'REVIEW'") == [0]

    retire(old)
    install.run(BOTH, "states enable desk.Ticket REVIEW")
    served(both, "review")

    install.run(NEW, "makemigrations")
    refusal = install.refuse(NEW, "migrate")
    assert "it still has rows" in refusal
    assert "states disable desk.Ticket PARKED" in refusal
    assert "Use the release that has it" in install.refuse(NEW, "states move desk.Ticket PARKED REVIEW")
    install.run(BOTH, "states disable desk.Ticket PARKED")
    [parked] = install.sql("select count(*) from desk_ticket where status = 'PARKED'")
    served(both, "park not enabled")
    assert f"Moved {parked:,} from" in install.run(BOTH, "states move desk.Ticket PARKED REVIEW --batch 7")

    install.run(NEW, "migrate")
    new = under_traffic(install, NEW)
    served(both, "park not enabled")
    retire(both)
    retire(new)
    install.run(NEW, "states check")
    assert install.sql("select count(*) from desk_historicalticket where history_command = 'states.move'") == [parked]


def test_a_removed_move_stays_legal_only_while_a_process_has_it(install):
    install.migrate("shortcut")
    old = install.start("shortcut")
    assert old("ask('a', 'touch')") == old("ask('b', 'touch')") == "OPEN"

    install.migrate("")
    install.run("", "states check")
    assert old("ask('a', 'finish')") == "DONE"

    old.end()
    raw = "update desk_ticket set status = 'DONE', version = version + 1 where key = 'b'"
    with pytest.raises(CheckViolation, match="illegal move"):
        install.sql(raw)


def test_idle_and_forked_processes_report_and_a_killed_one_ages_out(install):
    install.migrate("")
    parent = install.start("")
    child = parent("fork()")
    wait_for(lambda: len(install.sql(REPORTS)) == 2)
    install.migrate(NEW)
    refusal = install.refuse(NEW, "states enable desk.Ticket REVIEW")
    assert all(f"process {pid} on" in refusal for pid in (parent.pid, child))

    install.sql("delete from actors_processreport")
    wait_for(lambda: len(install.sql(REPORTS)) == 2)

    parent.popen.kill()
    parent.popen.stdout.read()  # Ends when the child has gone too.
    install.refuse(NEW, "states enable desk.Ticket REVIEW")
    install.sql("update actors_processreport set seen_at = seen_at - interval '31 seconds'")
    install.run(NEW, "states enable desk.Ticket REVIEW")


def test_an_old_process_shows_an_unknown_state_and_leaves_what_it_does_not_know_to_a_newer_one(install):
    install.migrate(NEW)
    old, new = install.start(""), install.start(NEW)
    assert new("ask('a', 'start', 'review')") == old("status('a')") == "REVIEW"
    assert old("ask('a', 'finish')") == "UNKNOWN_STATE"
    assert f"REVIEW is enabled, and cannot be read by process.py (process {old.pid}" in install.refuse(
        NEW, "states check"
    )

    new("ask('b', 'start'), tell('b', 'review'), tell('a', 'finish')")
    old("drain()")
    assert install.sql("select attempts from actors_letter") == [0, 0]
    wait_for(lambda: new("drain(), status('a'), status('b')") == [None, "DONE", "REVIEW"])
