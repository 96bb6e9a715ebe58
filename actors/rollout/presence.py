"""Every process that has a machine keeps saying so in the database, for as long as it lives."""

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
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.postgresql.base import DatabaseWrapper
from django.db.backends.signals import connection_created
from psycopg.types.json import Jsonb

from actors.declare.registry import hosted
from actors.signals import logger
from actors.storage import rollout_sql
from actors.storage.constraints import move_names

#: Seconds until a process that has not used the database reports, and then between two reports.
_FIRST, _EVERY = 1, rollout_sql.LIFETIME / 6
_PATIENCE = 3


class Presence:
    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self.id = uuid4()
        self._reported = self._has_connected = False
        self._talking = threading.Lock()

    def start(self) -> None:
        """From now on report, also while idle and in every fork. It touches no database until Django has loaded."""
        if _machines() and connections[DEFAULT_DB_ALIAS].vendor == "postgresql":
            connection_created.connect(self._connected)
            os.register_at_fork(before=self._fall_silent, after_in_child=self._forked)
            self._keep_reporting()

    def report(self) -> None:
        if self._send(rollout_sql.REPORT, name=_name(), machines=Jsonb(_machines())) and not self._reported:
            self._reported = True
            self._withdraw_at_exit()

    def _connected(self, connection: Any, **kwargs: Any) -> None:
        # At once, since the trigger allows a retired move only to a process that has reported.
        if connection.alias == DEFAULT_DB_ALIAS and not self._has_connected:
            self._has_connected = True
            self.report()
            self._withdraw_at_exit()

    def _withdraw_at_exit(self) -> None:
        # Registered anew, so that it runs before the exit handler of a backend that stops its server.
        atexit.unregister(self.withdraw)
        atexit.register(self.withdraw)

    def withdraw(self) -> None:
        """This process is done with the database, and reports no more."""
        atexit.unregister(self.withdraw)
        self._send(rollout_sql.WITHDRAW_REPORT, last=True)

    def _keep_reporting(self) -> None:
        def beat() -> None:
            time.sleep(_FIRST)
            while True:
                self.report()
                time.sleep(_EVERY)

        threading.Thread(target=beat, name="actors-presence", daemon=True).start()

    def _fall_silent(self) -> None:
        """A fork in the middle of a name lookup would leave the child with the C library's lock."""
        if self._talking.acquire(timeout=_PATIENCE):
            self._talking.release()

    def _forked(self) -> None:
        self._reset()
        self._keep_reporting()

    def _send(self, statement: str, *, last: bool = False, **values: object) -> bool:
        """On a connection of its own for the moment, so it joins no transaction and takes up no slot."""
        if not self._talking.acquire(timeout=_PATIENCE):
            return False
        try:
            # The plain backend's parameters: a subclass may start a server, which a report is no reason for.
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
                self._talking.release()
        return True


def _machines() -> dict[str, dict[str, list[str]]]:
    return {
        actor_type.model._meta.db_table: {"states": list(m.states), "moves": move_names(m.initial, m.moves)}
        for actor_type in list(hosted.values())
        if (m := actor_type.machine)
    }


def _name() -> str:
    # Plain words alone, which say what it is. Other arguments may be code, or hold a password.
    words = [word for word in sys.argv[1:4] if re.fullmatch(r"[a-z_]+", word)]
    return f"{' '.join([Path(sys.argv[0]).name, *words])} (process {os.getpid()} on {socket.gethostname()})"


presence = Presence()
