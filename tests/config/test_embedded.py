import os
import sys

import pytest

from config.embedded.server import LARGEST_LOG, Server
from config.embedded.site import Account
from tests.config.installation import CHECKOUT, wait_for

COUNT = """
from django.contrib.auth.models import Group
print("groups:", Group.objects.filter(permissions=None).count(), flush=True)
"""
SCRIPT = """
import sys, time, django
django.setup()
from django.contrib.auth.models import Group
Group.objects.create(name=sys.argv[1])
print("created", flush=True)
time.sleep(100)
"""


def test_help_starts_no_server(orderkeep):
    assert "--only" in orderkeep.run("up", "--help").stdout
    assert not (orderkeep.data / "postgres").exists()


def test_scripts_that_start_together_share_a_new_server_and_the_last_one_out_stops_it(orderkeep):
    manage, orderkeep.program = orderkeep.program, [sys.executable, "-c", SCRIPT]
    orderkeep.env |= {"DJANGO_SETTINGS_MODULE": "config.settings", "PYTHONPATH": str(CHECKOUT)}
    first, second = orderkeep.start("first"), orderkeep.start("second")
    wait_for(lambda: orderkeep.output.count("created") == 2)
    orderkeep.program = manage
    [server] = orderkeep.processes("-D")

    first.kill()
    assert orderkeep.python(COUNT) == "groups: 2"
    assert orderkeep.processes("-D") == [server]

    second.kill()
    wait_for(lambda: not orderkeep.processes())


def test_a_command_works_in_a_closed_folder_and_leaves_nothing_running(orderkeep):
    orderkeep.folder.chmod(0o700)
    query = "SELECT current_setting('fsync'), current_setting('listen_addresses'), lower('Я')"

    result = orderkeep.run("dbshell", "--", "--no-psqlrc", "-At", "-c", query)

    assert result.stdout == "on||я\n", result.stderr
    assert not orderkeep.processes()
    assert orderkeep.folder.stat().st_mode & 0o777 == 0o700
    assert ("The database is kept in /var/lib/orderkeep/" in result.stderr) == (os.geteuid() == 0)


def test_only_our_own_user_id_has_the_cluster_even_one_that_nobody_had(orderkeep, migrated):
    ours = Account.for_server(orderkeep.data)
    assert orderkeep.python(COUNT) == "groups: 0"
    home = orderkeep.data / "postgres"
    ours.named.take_over(home)  # As 0.1.0 left it, under root.
    orderkeep.start("shell", "--command", f"{COUNT}\nimport time; time.sleep(100)")
    wait_for(lambda: "groups: 0" in orderkeep.output)

    [server] = orderkeep.processes("-D")
    folders = home, home / "cluster", Server(orderkeep.data).sockets
    assert {(folder.stat().st_uid, folder.stat().st_mode & 0o077) for folder in folders} == {(ours.uid, 0)}
    assert server.uids().real == ours.uid
    assert ours.uid not in (0, Account.nobody().uid)


def test_a_lost_cluster_is_reported_and_not_replaced_by_an_empty_one(orderkeep):
    orderkeep.data.mkdir()
    record = orderkeep.data / "postgres.location"
    record.write_text(str(orderkeep.folder / "lost"))
    result = orderkeep.run("migrate")
    record.unlink()

    assert result.returncode == 1
    assert "which is gone" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_socket_folder_that_others_can_enter_is_refused(tmp_path):
    tmp_path.chmod(0o755)
    with pytest.raises(PermissionError, match="closed to others"):
        Account(os.geteuid(), os.getegid()).claim(tmp_path)


FAIL_AND_WAIT = """
import time
from contextlib import suppress
from django.db import Error, connection
with suppress(Error):
    connection.cursor().execute("create table t (a text check (a = '')); insert into t values ('ada@example.com')")
print("failed", flush=True)
time.sleep(100)
"""


def test_the_servers_log_quotes_no_rows_and_is_bounded(orderkeep, migrated):
    orderkeep.start("shell", "--command", FAIL_AND_WAIT)
    wait_for(lambda: "failed" in orderkeep.output)
    log = orderkeep.data / "postgres.log"
    assert "violates check constraint" in log.read_text()
    assert "ada@" not in log.read_text()
    os.truncate(log, LARGEST_LOG + 1)
    wait_for(lambda: log.stat().st_size < LARGEST_LOG)
    assert (orderkeep.data / "postgres.log.1").stat().st_mode & 0o077 == 0
