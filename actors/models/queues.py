"""Rows that wait to be worked off. The engine reaches them through `storage.sql`; the models are for looking."""

from collections.abc import Iterable

from django.db import connection, models
from django.db.models.expressions import RawSQL

from actors.messages import Address
from actors.storage import outbox_sql, sql
from actors.write import wake


class Addressed(models.Model):
    """Names an actor without a foreign key, since that actor may not exist yet."""

    actor = models.TextField(db_collation="C")
    tenant = models.TextField(db_collation="C")
    key = models.TextField(db_collation="C")

    class Meta:
        abstract = True
        default_permissions = ()

    @property
    def address(self) -> Address:
        return Address(self.actor, self.tenant, self.key)


class Envelope(Addressed):
    name = models.TextField()
    body = models.JSONField()

    class Meta(Addressed.Meta):
        abstract = True

    def __str__(self) -> str:
        return f"{self.name} for {self.address}"


class Traced(Envelope):
    #: The request that caused it.
    request_id = models.TextField(null=True)

    class Meta(Envelope.Meta):
        abstract = True


class Letter(Traced):
    # The only index, so that no plan can wade through other actors' letters.
    pk = models.CompositePrimaryKey("actor", "tenant", "key", "id")
    id = models.BigIntegerField(db_default=RawSQL("nextval('actors_letter_ids')", ()))
    sender = models.TextField()
    #: The user, the reason and the expected version, if the sender gave any.
    origin = models.JSONField(null=True)
    initial = models.JSONField(null=True)
    idempotency_key = models.TextField(null=True)
    fingerprint = models.TextField(null=True)
    attempts = models.IntegerField(db_default=0)
    #: Tries by a starting worker that never ended. See `actors.workers.recovery`.
    unfinished = models.IntegerField(db_default=0)
    sent_at = models.DateTimeField()
    retry_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)


class Timer(Envelope):
    pk = models.CompositePrimaryKey("actor", "tenant", "key", "timer")
    timer = models.TextField(db_collation="C")
    due_at = models.DateTimeField()
    every = models.FloatField(null=True)
    states = models.JSONField(null=True)
    attempts = models.IntegerField()
    unfinished = models.IntegerField(db_default=0)

    class Meta(Envelope.Meta):
        indexes = [models.Index(fields=["due_at"], name="actors_timer_due")]


class OutboxJob(Traced):
    id = models.BigAutoField(primary_key=True)
    version = models.BigIntegerField()
    destination = models.TextField(db_collation="C")
    #: A hash of the actor and the destination. Only the oldest job of a stream can be claimed.
    stream = models.BigIntegerField()
    idempotency_key = models.UUIDField()
    reply_to = models.JSONField(null=True)
    run_at = models.DateTimeField()
    lease = models.FloatField()
    # These stay out of every index, so that a claim rewrites none.
    leased_until = models.DateTimeField(null=True)
    attempts = models.IntegerField(db_default=0)
    error = models.TextField(null=True)

    class Meta(Envelope.Meta):
        indexes = [
            models.Index(fields=["destination", "tenant", "run_at"], name="actors_job_lane"),
            models.Index(fields=["stream", "id"], name="actors_job_stream"),
        ]

    @classmethod
    def of(cls, addresses: Iterable[Address], destination: str) -> "models.QuerySet[OutboxJob]":
        """The jobs of these actors for one destination. It reads only their streams, however long the lane is."""
        names = [" ".join([*address, destination]) for address in addresses]
        theirs = "stream = any(array(select hashtextextended(unnest(%s::text[]), 0)))"
        return cls.objects.filter(RawSQL(theirs, [names], output_field=models.BooleanField()))

    @staticmethod
    def try_now(streams: Iterable[int]) -> None:
        """End the pause before the next attempt, for the jobs of these streams."""
        sql.together(calls := [outbox_sql.HURRY_STREAMS(list(streams))])
        wake.after_commit(connection, calls)


class PendingEvent(Traced):
    """Published, and waiting for its place in the feed."""

    id = models.BigAutoField(primary_key=True)
    actor_id = models.BigIntegerField()
    version = models.BigIntegerField()
    at = models.DateTimeField()
    token = models.UUIDField(null=True)


class Receipt(Addressed):
    """The first outcome for an idempotency key. It is text, so that a repeat gets the very same bytes."""

    pk = models.CompositePrimaryKey("tenant", "idempotency_key")
    idempotency_key = models.TextField(db_collation="C")
    fingerprint = models.TextField()
    outcome = models.TextField()
    created_at = models.DateTimeField()

    class Meta(Addressed.Meta):
        indexes = [
            models.Index(fields=["key", "actor"], name="actors_receipt_actor"),
            models.Index(fields=["created_at"], name="actors_receipt_age"),
        ]


class Reply(models.Model):
    """An answer that a process is waiting for."""

    request = models.TextField(primary_key=True, db_collation="C")
    result = models.TextField()
    created_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()


class HostedType(models.Model):
    """What hosts publish about an actor type, for clients that do not have its model."""

    name = models.TextField(primary_key=True, db_collation="C")
    info = models.JSONField()

    class Meta:
        default_permissions = ()
