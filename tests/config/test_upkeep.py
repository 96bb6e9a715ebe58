"""What is measured and what is pruned."""

from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db import connection, transaction
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from actors import feed
from actors.models import FeedEvent, Receipt, Reply
from actors.testing import drain
from actors.workers import pruning
from config.celery import app
from orders import messages
from orders.models import Order, Shop
from tests.actors.cast import meanwhile, sql
from tests.config.installation import wait_for
from tests.orders.cast import SHOP, Api, in_state, paid, place

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def shop(db):
    return Shop.objects.create(slug=SHOP, name="Acme")


class TestMetrics:
    @pytest.fixture
    def read(self, client, settings):
        settings.METRICS_TOKEN = "token"

        def read(name, *labels):
            text = client.get("/metrics", headers={"Authorization": "Bearer token"}).text
            samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
            return next(s.value for s in samples if (s.name, *s.labels.values()) == (f"orderkeep_{name}", *labels))

        return read

    def test_they_are_off_without_a_token(self, client):
        assert client.get("/metrics", headers={"Authorization": "Bearer None"}).status_code == 404

    def test_backlogs_age_until_they_are_worked_off(self, read, clock):
        paid().self_ref.tell(messages.AddNote("Later"))
        clock.advance(hours=1)
        for queue, size in ("mailboxes", 1), ("jobs", 1), ("events", 2):
            assert read("backlog", queue) == size
            assert 3600 <= read("backlog_age_seconds", queue) < 3700
        feed.sequence_feed()
        assert read("projection_lag_events", "webhooks") == 2
        assert 3600 <= read("projection_lag_seconds", "webhooks") < 3700
        drain()
        assert [read(name, "jobs") for name in ("backlog", "backlog_age_seconds")] == [0, 0]
        assert [read(f"projection_lag_{unit}", "webhooks") for unit in ("events", "seconds")] == [0, 0]

    def test_a_timer_is_late_only_once_it_is_due(self, read, clock):
        order = in_state("AWAITING_PAYMENT")
        assert read("timer_lateness_seconds") == read("backlog", "timers") == 0
        clock.advance(seconds=(order.deadline_at - timezone.now()).total_seconds() + 600)
        assert read("timer_lateness_seconds") >= 600
        drain()
        assert read("timer_lateness_seconds") == 0

    def test_a_failing_job_awaits_its_retry_and_then_is_dead(self, read, clock, settings):
        settings.EMAIL_BACKEND = "no.such.Backend"
        paid()
        drain()
        assert (read("jobs_awaiting_retry"), read("dead_letters")) == (1, 0)
        for _ in range(100):
            clock.advance(days=1)
            drain()
        assert (read("jobs_awaiting_retry"), read("dead_letters")) == (0, 1)


class TestPruning:
    def test_keys_last_thirty_days_and_go_in_batches_while_history_stays(self, shop, clock, monkeypatch):
        api, order = Api(shop), place()
        for key in "abc":
            api.command(order, "hold", {"reason": key}, **{"Idempotency-Key": key})
        drain()
        kept = Order.history.count(), FeedEvent.objects.count()
        clock.advance(days=29)
        assert pruning.prune() == 0
        assert api.command(order, "hold", {"reason": "a"}, **{"Idempotency-Key": "a"})["Idempotent-Replayed"]
        clock.advance(days=3650)
        monkeypatch.setattr(pruning, "PRUNE_AT_ONCE", 2)
        assert [pruning.prune() for _ in range(3)] == [2, 1, 0]
        assert not Receipt.objects.exists()
        assert (Order.history.count(), FeedEvent.objects.count()) == kept

    def test_abandoned_replies_and_expired_sessions_go_although_another_pruner_fails(self, monkeypatch):
        monkeypatch.setattr(pruning, "_pruners", [lambda: 1 // 0, *pruning._pruners])
        for name, days in ("old", -2), ("new", 1):
            moment = timezone.now() + timedelta(days=days)
            Reply.objects.create(request=name, result="{}", created_at=moment)
            Session.objects.create(session_key=name, expire_date=moment)
        app.tasks["actors.prune"].apply()
        assert [row.pk for row in [*Reply.objects.all(), *Session.objects.all()]] == ["new", "new"]

    @pytest.mark.django_db(transaction=True)
    def test_a_queue_gives_its_room_back_without_autovacuum(self):
        def size():
            return sql("select pg_relation_size('actors_reply')")[0][0]

        def vacuumed():  # Another database's transaction can hold a vacuum back for a moment.
            sql("select pg_stat_force_next_flush()")
            app.tasks["actors.vacuum"].apply().get()
            return size() == 0

        sql("alter table actors_reply set (autovacuum_enabled = false)")
        try:
            Reply.objects.bulk_create(Reply(str(number), "{}", timezone.now()) for number in range(2000))
            Reply.objects.all().delete()
            assert size() > 0
            wait_for(vacuumed, 20)
            assert "actors_reply" not in pruning.vacuum_queues()
        finally:
            sql("alter table actors_reply reset (autovacuum_enabled)")

    @pytest.mark.django_db(transaction=True)
    def test_ticks_that_no_worker_took_leave_the_broker_and_other_tasks_stay(self):
        def send(name, **options):
            with app.connection_for_write() as broker:
                app.send_task(name, queue="unattended", connection=broker, **options)

        send("stays")
        for _ in range(3):
            send("tick", expires=timezone.now() - timedelta(minutes=1))
        send("fresh tick", expires=600)
        with connection.cursor() as cursor:
            cursor.execute("select message -> 'headers' ->> 'task' from pgmq.q_unattended order by msg_id")
            assert cursor.fetchall() == [("stays",), ("fresh tick",)]


@pytest.mark.django_db(transaction=True)
def test_a_new_sender_does_not_wait_for_a_workers_poll():
    def send():
        with app.connection_for_write() as broker:
            app.send_task("task", queue="polled", connection=broker)

    send()
    with transaction.atomic():
        sql("select pgmq.read('polled', 30, 1)")
        meanwhile(send).result(timeout=20)
    assert sql("select count(*) from pgmq.q_polled") == [(2,)]
