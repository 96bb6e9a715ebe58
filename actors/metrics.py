"""A Prometheus collector. All of it is read from the database, so any process gives the whole installation's values."""

from collections.abc import Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from actors import projector
from actors.declare.projections import Projection
from actors.models import CommandCount, DeadLetter
from actors.storage import sql, upkeep_sql


class EngineCollector(Collector):
    def __init__(self, prefix: str = "actors") -> None:
        self.prefix = prefix

    def collect(self) -> Iterator[Metric]:
        commands = CounterMetricFamily(
            f"{self.prefix}_commands", "Commands, messages and timers handled.", labels=["actor", "command", "outcome"]
        )
        for count in CommandCount.objects.order_by("actor", "name", "outcome"):
            commands.add_metric([count.actor, count.name, count.outcome], count.total)
        yield commands
        yield from self._queues()
        yield self._gauge(
            "dead_letters", "Messages and jobs that have run out of attempts.", DeadLetter.objects.count()
        )
        yield from self._projections()

    def _queues(self) -> Iterator[Metric]:
        backlogs, resting = sql.together([upkeep_sql.BACKLOGS(), upkeep_sql.COUNT_RESTING_JOBS()])
        ages = {backlog.queue: backlog.age for backlog in backlogs}
        yield self._gauges("backlog", "Work that is due.", "queue", {b.queue: b.size for b in backlogs})
        yield self._gauges("backlog_age_seconds", "How long the oldest has been due.", "queue", ages)
        yield self._gauge("timer_lateness_seconds", "How late the most overdue timer is.", ages["timers"])
        yield self._gauge("jobs_awaiting_retry", "Jobs that have failed, and those in line behind them.", resting)

    def _projections(self) -> Iterator[Metric]:
        behind = [at for at in projector.progress() if at.position < at.head]
        delays = sql.query(upkeep_sql.PROJECTION_DELAYS(behind)) or {}
        feeds = {name: [at for at in behind if at.projection == name] for name in Projection.registry}
        events = {name: sum(at.head - at.position for at in feeds[name]) for name in feeds}
        seconds = {name: delays.get(name, 0) for name in feeds}
        stalled = {name: sum(at.error is not None for at in feeds[name]) for name in feeds}
        yield self._gauges("projection_lag_events", "Events that are not folded yet.", "projection", events)
        yield self._gauges("projection_lag_seconds", "The age of the oldest of them.", "projection", seconds)
        yield self._gauges("projection_stalled_feeds", "Tenants stopped by an error.", "projection", stalled)

    def _gauge(self, name: str, text: str, value: float) -> Metric:
        return GaugeMetricFamily(f"{self.prefix}_{name}", text, value)

    def _gauges(self, name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
        family = GaugeMetricFamily(f"{self.prefix}_{name}", text, labels=[label])
        for value_of_label, value in values.items():
            family.add_metric([value_of_label], value)
        return family
