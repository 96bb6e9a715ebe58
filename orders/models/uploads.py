"""A file that staff have uploaded. It is in the database, since the worker that loads it may be on another host."""

from collections.abc import Iterator
from typing import IO

from django.db import models, transaction

from orders.models.shop import Shop

#: The bytes of a file that are in memory at a time.
PART = 2**20


class Upload(models.Model):
    class Stage(models.TextChoices):
        CHECKING = "checking"
        CHECKED = "checked", "Waiting for you"
        LOADING = "loading"
        LOADED = "loaded"
        STOPPED = "stopped"
        FAILED = "failed"

    shop = models.ForeignKey(Shop, models.CASCADE, related_name="+")
    kind = models.TextField()
    name = models.TextField()
    options = models.JSONField()
    stage = models.TextField(choices=Stage, default=Stage.CHECKING)
    by = models.TextField()
    user_id = models.TextField()
    #: Counts the claims on it, so that a worker notices when it has been taken over.
    turn = models.IntegerField(default=0)
    #: How often the present stage has been begun.
    attempts = models.IntegerField(default=0)
    leased_until = models.DateTimeField(null=True)
    rows_done = models.IntegerField(default=0)
    rows_total = models.IntegerField(default=0)
    #: What came of it, or why it failed.
    summary = models.TextField(blank=True)
    #: What the file was taken for.
    format = models.TextField(blank=True, db_default="")
    #: How many mails it sends, and what it leaves due.
    consequences = models.TextField(blank=True, db_default="")
    #: The option that would mend its failure.
    lacks = models.TextField(blank=True, db_default="")
    #: Staff want the load to end after its present batch.
    stopping = models.BooleanField(db_default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()

    @property
    def busy(self) -> bool:
        return self.stage in (self.Stage.CHECKING, self.Stage.LOADING)

    @property
    def applied(self) -> bool:
        return self.stage in (self.Stage.LOADED, self.Stage.STOPPED)

    @transaction.atomic
    def save_with(self, file: IO[bytes]) -> None:
        self.save()
        while content := file.read(PART):
            UploadPart.objects.create(upload=self, content=content)

    def read_parts(self) -> Iterator[bytes]:
        """It stops short if the upload is deleted meanwhile."""
        for id in self.parts.order_by("id").values_list("id", flat=True):
            yield from map(bytes, self.parts.filter(id=id).values_list("content", flat=True))


class UploadPart(models.Model):
    """A piece of an upload's file, in the order of the ids. They are dropped once it has been loaded."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    content = models.BinaryField()

    class Meta:
        default_permissions = ()


class UploadResult(models.Model):
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="results", db_index=False)
    row = models.IntegerField()
    key = models.TextField()
    verdict = models.TextField()
    #: It needs a person's attention.
    problem = models.BooleanField()
    message = models.TextField()
    amount = models.TextField()
    due = models.TextField(db_default="")
    mails = models.TextField(db_default="")
    order_id = models.BigIntegerField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["upload", "-problem", "row"], name="orders_upload_problems_first")]


class SavedMapping(models.Model):
    """The options for reading files of one sort, such as a supplier's stock list."""

    shop = models.ForeignKey(Shop, models.CASCADE, related_name="+", db_index=False)
    kind = models.TextField()
    name = models.TextField()
    options = models.JSONField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["shop", "kind", "name"], name="orders_mapping_once")]

    def __str__(self) -> str:
        return f"{self.name} ({self.kind}, {self.shop_id})"
