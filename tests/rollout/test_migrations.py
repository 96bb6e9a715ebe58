"""What `makemigrations` writes for a changed machine, and how `migrate` applies it."""

import re

from tests.config.installation import wait_for

CHECKS = "select conname from pg_constraint where conrelid = 'desk_ticket'::regclass and contype = 'c' order by 1"
DISABLED = "select state from actors_disabledstate"
QUEUED = "select mode from pg_locks where relation = 'desk_ticket'::regclass and not granted"


def test_a_fresh_install_that_runs_every_migration_has_every_state_enabled(install):
    for release in "PARKED", "PARKED REVIEW owner", "REVIEW owner":
        install.run(release, "makemigrations")
    assert [path.stem for path in sorted(install.migrations.glob("0*"))] == [
        "0001_initial",
        "0002_fields_ticket_owner",
        "0003_ticket_states",
        "0004_ticket_states",
    ]
    install.run(release, "makemigrations --check")
    assert "states enable" not in install.run(release, "migrate")
    assert install.sql(DISABLED) == []
    install.run(release, "states check")
    [index] = install.sql("select indexdef from pg_indexes where indexname like 'desk_busy%'")
    assert re.findall(r"'(\w+)'", index) == ["WORKING", "REVIEW"]

    script = install.run(release, "sqlmigrate desk 0003")
    steps = re.findall(r"not valid|validate|commit|rename constraint|CREATE INDEX CONCURRENTLY", script)
    assert steps == ["not valid", "commit", "validate", "commit", "rename constraint", "commit", steps[-1].upper()]
    assert "CONCURRENTLY" in steps[-1]


def test_a_migration_that_waits_for_a_lock_lets_commands_pass_and_can_be_killed_and_run_again(install):
    install.migrate("")
    old = install.start("")
    install.run("REVIEW", "makemigrations")
    report = install.connect()
    report.execute("select from desk_ticket")

    migration = install.begin("REVIEW", "migrate")
    wait_for(lambda: install.sql(QUEUED) == ["AccessExclusiveLock"])
    assert old("ask('a', 'start', 'finish')") == "DONE"
    assert migration.poll() is None

    # Let it add the new CHECK, and stop it before it can replace the old one.
    brake = install.connect()
    brake.execute("lock table actors_disabledstate in share mode")
    report.commit()
    wait_for(lambda: len(install.sql(f"{CHECKS.replace('order', 'and convalidated order')}")) == 2)
    migration.kill()
    migration.wait()
    brake.commit()
    assert old("ask('b', 'start', 'finish')") == "DONE"

    install.run("REVIEW", "migrate")
    assert (install.sql(CHECKS), install.sql(DISABLED)) == (["desk_ticket_states"], ["REVIEW"])

    old.end()
    install.run("REVIEW", "states enable desk.Ticket REVIEW")
    install.sql("delete from django_migrations where name = '0002_ticket_states'")
    install.run("REVIEW", "migrate")
    assert install.sql(DISABLED) == []


def test_a_state_is_dropped_only_once_it_is_disabled_and_empty(install):
    install.migrate("PARKED")
    old = install.start("PARKED")
    assert old("ask('a', 'start')") == "WORKING"
    install.run("", "makemigrations")
    assert f"it is enabled, and in use by process.py (process {old.pid}" in install.refuse("", "migrate")

    # A move that is still uncommitted when the migration counts the rows.
    install.run("", "states disable desk.Ticket PARKED")
    late = install.connect()
    late.execute("update desk_ticket set status = 'PARKED', version = version + 1")
    migration = install.begin("", "migrate")
    wait_for(lambda: install.sql(QUEUED))
    late.commit()
    assert "a row has just entered it" in migration.communicate()[0]
    assert install.sql(CHECKS) == ["desk_ticket_states"]

    assert old("ask('a', 'touch', 'finish')") == "DONE"
    install.run("", "migrate")
    assert old("ask('b', 'start', 'park')") == "STATE_NOT_ENABLED"

    install.run("", "migrate desk 0001")
    assert "run `states enable desk.Ticket PARKED`" in install.run("PARKED", "states status")


def test_a_change_of_states_inside_a_transaction_is_refused_on_a_live_install(install):
    install.migrate("")
    install.run("REVIEW", "makemigrations")
    [file] = install.migrations.glob("0002*")
    file.write_text(file.read_text().replace("atomic = False", "atomic = True"))
    assert "atomic = False" in install.refuse("REVIEW", "migrate")
