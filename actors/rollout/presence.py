"""Every process that hosts actors keeps a row in the database with the states, moves and columns that its code has."""

import atexit
import logging
import os
import re
import socket
import sys
import threading
import time
from pathlib import Path
from typing import Any
from uuid import uuid4

import psycopg
from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.postgresql.base import DatabaseWrapper
from django.db.backends.signals import connection_created
from psycopg.types.json import Jsonb

from actors.declare.registry import hosted
from actors.models import Actor, Appended, Child
from actors.signals import logger
from actors.storage import rollout_sql
from actors.storage.constraints import move_names

#: Seconds until a process that has not used the database reports, and then between two reports.
_FIRST_DELAY, _INTERVAL = 1, rollout_sql.LIFETIME / 6
#: Seconds to wait for the database, or for another thread's report.
_PATIENCE = 3


class Presence:
    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self.id = uuid4()
        self._reported = self._has_connected = False
        self._sending = threading.Lock()

    def start(self) -> None:
        """From now on report, also while idle and in every fork. It touches no database until Django has loaded."""
        if hosted and connections[DEFAULT_DB_ALIAS].vendor == "postgresql":
            connection_created.connect(self._connected)
            os.register_at_fork(before=self._finish_report, after_in_child=self._forked)
            self._keep_reporting()

    def report(self) -> None:
        if self._send(rollout_sql.REPORT, name=_name(), machines=Jsonb(_tables())) and not self._reported:
            self._reported = True
            self._withdraw_at_exit()

    def _connected(self, connection: Any, **kwargs: Any) -> None:
        # The trigger allows a move that a migration has removed only while a process reports it. So this process
        # must report before its first write, and cannot wait for the thread.
        if connection.alias == DEFAULT_DB_ALIAS and not self._has_connected:
            self._has_connected = True
            self.report()
            self._withdraw_at_exit()

    def _withdraw_at_exit(self) -> None:
        # Exit handlers run newest first. A backend may have registered one since that stops its embedded server.
        atexit.unregister(self.withdraw)
        atexit.register(self.withdraw)

    def withdraw(self) -> None:
        """This process is done with the database, and reports no more."""
        atexit.unregister(self.withdraw)
        self._send(rollout_sql.WITHDRAW_REPORT, last=True)

    def _keep_reporting(self) -> None:
        def beat() -> None:
            time.sleep(_FIRST_DELAY)
            while True:
                self.report()
                time.sleep(_INTERVAL)

        threading.Thread(target=beat, name="actors-presence", daemon=True).start()

    def _finish_report(self) -> None:
        """Let a report end before a fork. Its host name lookup holds a lock that the child could never release."""
        if self._sending.acquire(timeout=_PATIENCE):
            self._sending.release()

    def _forked(self) -> None:
        self._reset()
        self._keep_reporting()

    def _send(self, statement: str, *, last: bool = False, **values: object) -> bool:
        """On a connection of its own for the moment, so it joins no transaction and takes up no slot."""
        if not self._sending.acquire(timeout=_PATIENCE):
            return False
        try:
            # Ask Django's own backend. The configured subclass may start an embedded server when it is asked.
            parameters = DatabaseWrapper.get_connection_params(connections[DEFAULT_DB_ALIAS])
            parameters["connect_timeout"] = _PATIENCE
            with psycopg.connect(**parameters) as db:
                db.execute(rollout_sql.SET_LOCK_TIMEOUT.format(1000))
                db.execute(statement, {"id": self.id, **values})
        except psycopg.Error as error:
            # Until the first report, the database may simply not be there yet.
            level = logging.WARNING if self._reported and not last else logging.DEBUG
            logger.log(level, "Could not report this process, so `states enable` may overlook it: %s", error)
            self._reported = False
            return False
        finally:
            if not last:  # Nothing may follow a withdrawal.
                self._sending.release()
        return True


def written_models() -> list[Any]:
    """The models whose rows the write path writes."""
    return [m for m in apps.get_models() if issubclass(m, Actor | Child | Appended) and not m._meta.proxy]


def _tables() -> dict[str, dict[str, list[str]]]:
    tables = {m._meta.db_table: {"columns": [f.column for f in m._meta.concrete_fields]} for m in written_models()}
    for actor_type in list(hosted.values()):
        if machine := actor_type.machine:
            rules = {"states": list(machine.states), "moves": move_names(machine.initial, machine.moves)}
            tables.setdefault(actor_type.model._meta.db_table, {}).update(rules)
    return tables


def _name() -> str:
    # Only arguments such as `worker` are reported. The others may be code, or hold a password.
    words = [word for word in sys.argv[1:4] if re.fullmatch(r"[a-z_]+", word)]
    return f"{' '.join([Path(sys.argv[0]).name, *words])} (process {os.getpid()} on {socket.gethostname()})"


presence = Presence()
