"""Rows that stay: the event feed, and the messages and jobs that came to nothing."""

from django.db import connection, models, transaction

from actors.models.queues import Envelope, OutboxJob, Traced
from actors.storage import outbox_sql, sql
from actors.write import wake


class FeedEvent(Traced):
    """An event at its place in its tenant's feed. Positions count from 1, and only a restore leaves a gap."""

    pk = models.CompositePrimaryKey("tenant", "position")
    position = models.BigIntegerField()
    event_id = models.BigIntegerField()
    actor_id = models.BigIntegerField()
    version = models.BigIntegerField()
    at = models.DateTimeField()
    #: Random, so that no other event has it, in any restored copy of the database. Those of release 0.1.0 have none.
    token = models.UUIDField(null=True)

    class Meta(Envelope.Meta):
        indexes = [models.Index(fields=["actor_id", "actor"], name="actors_feed_actor")]


class Ignored(Envelope):
    """A message that was refused with nobody waiting, or taken and not acted on."""

    id = models.BigAutoField(primary_key=True)
    code = models.TextField()
    reason = models.TextField()
    created_at = models.DateTimeField()

    class Meta(Envelope.Meta):
        indexes = [models.Index(fields=["tenant", "key", "actor"], name="actors_ignored_actor")]


class DeadLetter(Envelope):
    """A message or a job that has run out of attempts."""

    id = models.BigAutoField(primary_key=True)
    error = models.TextField()
    attempts = models.IntegerField()
    resend = models.JSONField()
    created_at = models.DateTimeField()

    class Meta:
        default_permissions = ("view",)
        permissions = [("replay_deadletter", "Can replay dead letter")]
        indexes = [models.Index(fields=["tenant", "key", "actor"], name="actors_dead_actor")]

    @property
    def is_job(self) -> bool:
        return "destination" in self.resend

    def replay(self) -> bool:
        """Queue it again, with fresh attempts and the same idempotency key. False if someone already has."""
        envelope = {name: getattr(self, name) for name in ("actor", "tenant", "key", "name", "body")}
        calls = [(outbox_sql.ADD_JOBS if self.is_job else sql.ADD_LETTERS)([envelope | self.resend])]
        with transaction.atomic():
            if found := bool(DeadLetter.objects.filter(id=self.id).delete()[0]):
                sql.together(calls)
                wake.after_commit(connection, calls)
                if self.is_job:
                    self._rejoin_stream()
        return found

    def _rejoin_stream(self) -> None:
        """The job goes now, and ahead of the later ones that wait. A stream runs by id, so it takes its own back.

        It stays behind if one of them is running, since a stream runs one job at a time.
        """
        job = OutboxJob.objects.filter(idempotency_key=self.resend["idempotency_key"]).latest("id")
        waiting = OutboxJob.objects.filter(stream=job.stream).select_for_update().order_by("id")
        running = any(waiting.values_list("leased_until", flat=True))
        if not running and "id" in self.resend:
            OutboxJob.objects.filter(id=job.id).update(id=self.resend["id"])
        OutboxJob.try_now([job.stream])
