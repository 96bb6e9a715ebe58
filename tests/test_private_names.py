"""The undocumented names of our dependencies that docs/contributing.md lists, each doing what we rely on."""

import atexit
import inspect

import pytest
from asgiref.sync import AsyncToSync, async_to_sync
from celery import Celery, current_task
from celery._state import pop_current_task, push_current_task
from django.db import connection, models, transaction
from django.db.models.base import ModelState
from django.db.models.expressions import DatabaseDefault
from django.db.models.sql import Query
from django.dispatch import Signal
from kombu.transport import pgmq
from psycopg import generators
from psycopg.waiting import Wait
from requests_hardened.ip_filter import InvalidIPAddress, filter_host
from simple_history.models import HistoricalRecords

from orders.models import Order, Shop


def test_django_keeps_hooks_and_a_doomed_transaction_on_the_connection(db):
    with transaction.atomic():
        transaction.on_commit(print)
        _, hook, robust = connection.run_on_commit[-1]
        assert (hook, robust, connection.needs_rollback) == (print, False, False)
        transaction.set_rollback(True)
        assert connection.needs_rollback


def test_an_instance_is_its_values_and_a_state():
    assert vars(Shop()).keys() == {"_state", *(field.attname for field in Shop._meta.concrete_fields)}
    assert type(Shop()._state) is ModelState


def test_a_database_default_can_be_evaluated_without_a_table(db):
    field = models.IntegerField(db_default=models.Value(2) + 3)
    default = field.get_default()
    assert isinstance(default, DatabaseDefault)
    query = Query(None)
    query.add_annotation(default.expression, "value")
    assert [list(row) for row in query.get_compiler("default").results_iter()] == [[5]]


def test_a_queryset_can_be_turned_into_sql(db):
    assert connection.ops.compose_sql(*Shop.objects.filter(slug="o'b").query.sql_with_params()).endswith("'o''b'")


def test_migrations_see_the_options_and_checks_that_we_override():
    assert "orders_order_key" in {constraint.name for constraint in Order._meta.original_attrs["constraints"]}
    assert [warning.id for warning in models.JSONField(default={})._check_default()] == ["fields.E010"]


def test_psycopg_drives_a_generator_over_its_connection(db):
    def answer(pgconn):
        yield from generators.send(pgconn)
        while pgconn.is_busy():
            yield Wait.R
            pgconn.consume_input()
        return [result.get_value(0, 0) for result in iter(pgconn.get_result, None)]

    connection.ensure_connection()
    connection.connection.pgconn.send_query(b"select 7")
    assert connection.connection.wait(answer(connection.connection.pgconn)) == [b"7"]


def test_a_connection_can_be_shared_and_a_signal_lists_its_receivers():
    connection.inc_thread_sharing()
    assert connection.allow_thread_sharing
    connection.dec_thread_sharing()
    (signal := Signal()).connect(receiver := lambda **_: None)
    assert (len(signal.receivers), signal.disconnect(receiver), signal.receivers) == (1, True, [])


def test_simple_history_builds_its_model_from_what_we_override():
    source = inspect.getsource(HistoricalRecords.create_history_model)
    assert all(f"self.{name}(" in source for name in ("fields_included", "get_extra_fields"))


def test_a_handler_carries_its_transitions():
    assert Order.accept._django_fsm.transitions["NEW"].target == "ACCEPTED"


def test_asgiref_tells_a_coroutine_that_a_thread_waits_for_it():
    async def waited_for():
        return getattr(AsyncToSync.executors, "current", None) is not None

    assert async_to_sync(waited_for)()


def test_a_thread_can_take_on_a_celery_task_and_its_request():
    @Celery(set_as_current=False).task(name="lent", shared=False, lazy=False)
    def task(): ...

    push_current_task(task)
    task.push_request(id="7")
    assert (current_task.name, current_task.request.id) == ("lent", "7")
    task.pop_request()
    pop_current_task()
    assert not current_task


def test_the_pgmq_transport_calls_what_we_override():
    source = inspect.getsource(pgmq)
    assert all(f"self.{name}(" in source for name in ("_create_pgmq_client", "_queue_name", "_new_queue"))
    assert list(inspect.signature(pgmq.Channel._put).parameters)[:3] == ["self", "queue", "message"]


def test_the_address_filter_refuses_a_private_address():
    with pytest.raises(InvalidIPAddress):
        filter_host("10.0.0.1", 443, allow_loopback=False)


def test_exit_handlers_can_be_run_early():
    assert callable(atexit._run_exitfuncs)
