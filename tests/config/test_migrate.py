"""Hosts that start together take turns at migrating."""

import threading

import pytest
from django.db import connection

from config.management.commands import migrate
from tests.actors.cast import meanwhile, sql


@pytest.mark.django_db(transaction=True)
def test_an_index_is_built_concurrently_while_other_hosts_wait_for_their_turn(monkeypatch):
    # A build waits for the end of each transaction that it has met in the middle of a statement.
    monkeypatch.setattr(migrate, "BETWEEN_TRIES", 0)
    had_a_turn = threading.Event()

    def another_host():
        with migrate.one_at_a_time(connection):
            had_a_turn.set()

    sql("create table indexed (number int); set statement_timeout = '20s'")
    try:
        with migrate.one_at_a_time(connection):
            others = [meanwhile(another_host) for _ in range(3)]
            for _ in range(50):
                sql("create index concurrently on indexed (number)")
            assert not had_a_turn.is_set()
    finally:
        sql("drop table indexed; reset statement_timeout")
    for other in others:
        other.result(timeout=20)
    assert had_a_turn.is_set()
