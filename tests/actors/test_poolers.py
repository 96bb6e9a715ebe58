"""What the engine does behind a pooler. `make hosts` runs it behind a real PgBouncer."""

import socket
import socketserver
import threading
from contextlib import suppress

import psycopg
import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from psycopg.conninfo import make_conninfo

from actors.audit import Check, findings
from actors.storage import sql
from actors.storage.pipeline import Statement, run
from actors.workers.listener import connect

DOUBLE = Statement("double", "select $1::int * 2", int)
PREPARED = Statement("prepared", "select count(*) from pg_prepared_statements", int)
BACKEND_KEY = b"K\0\0\0\x0c"


class HidesTheProcessId(socketserver.BaseRequestHandler):
    """Passes everything on to the real server, except the process id, which it makes up as poolers do."""

    def handle(self):
        def pump(source, sink, hide):
            with suppress(OSError):
                while data := source.recv(65536):
                    if hide and (at := data.find(BACKEND_KEY)) >= 0:
                        data, hide = data[: at + 5] + b"\x7f\xff\xff\xff" + data[at + 9 :], False
                    sink.sendall(data)
                sink.shutdown(socket.SHUT_RDWR)

        path = self.server.socket_path
        with socket.socket(socket.AF_UNIX) if path else socket.create_connection(self.server.target) as server:
            if path:
                server.connect(path)
            threading.Thread(target=pump, args=(self.request, server, False), daemon=True).start()
            pump(server, self.request, True)


@pytest.fixture
def direct(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        connection.ensure_connection()
        yield


@pytest.fixture
def pooled(direct):
    before = connection.settings_dict.copy()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), HidesTheProcessId) as pooler:
        info = connection.connection.info
        pooler.socket_path = info.host.startswith("/") and f"{info.host}/.s.PGSQL.{info.port}"
        pooler.target = info.host, info.port
        pooler.daemon_threads = True
        threading.Thread(target=pooler.serve_forever, args=(0.01,), daemon=True).start()
        connection.close()
        options = before["OPTIONS"] | {"sslmode": "disable"}
        connection.settings_dict.update(HOST="127.0.0.1", PORT=pooler.server_address[1], OPTIONS=options)
        yield
        connection.close()
        connection.settings_dict.update(before)
        pooler.shutdown()


def channels():
    with connect() as listener:
        return listener.execute("select pg_listening_channels()").fetchall()


def test_a_direct_connection_prepares_its_statements_and_listens(direct):
    doubled, prepared = run([DOUBLE(21), PREPARED()])
    assert (doubled, prepared >= 2, channels()) == (42, True, [("actors",)])


def test_behind_a_pooler_nothing_is_left_in_the_session(pooled):
    assert sql.together([DOUBLE(21), PREPARED()]) == [42, 0]
    assert channels() == []


def test_the_audit_keeps_no_cursor_past_a_transaction(direct):
    for _ in findings([Check("Thing", "is wrong", "select 'shop' as tenant, 'a' as key")]):
        status = connection.connection.info.transaction_status
    assert status == psycopg.pq.TransactionStatus.INTRANS


def test_a_backup_does_not_go_through_a_pooler_whose_sessions_it_would_spoil(pooled, settings, tmp_path):
    through = {"host": "127.0.0.1", "port": connection.settings_dict["PORT"], "sslmode": "disable"}
    settings.DATABASE_URL = make_conninfo(settings.DATABASE_URL, **through)
    with pytest.raises(CommandError, match="DATABASE_DIRECT_URL"):
        call_command("backup", tmp_path / "backup")
    assert not list(tmp_path.iterdir())
