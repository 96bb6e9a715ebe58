"""A file that staff have uploaded. It is in the database, since the worker that loads it may be on another host."""

from django.db import models

from orders.models.shop import Shop


class Upload(models.Model):
    class Stage(models.TextChoices):
        CHECKING = "checking"
        CHECKED = "checked", "Waiting for you"
        LOADING = "loading"
        LOADED = "loaded"
        FAILED = "failed"

    shop = models.ForeignKey(Shop, models.CASCADE, related_name="+")
    kind = models.TextField()
    name = models.TextField()
    #: Dropped once it has been loaded.
    content = models.BinaryField(null=True)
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
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()

    @property
    def busy(self) -> bool:
        return self.stage in (self.Stage.CHECKING, self.Stage.LOADING)


class UploadResult(models.Model):
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="results", db_index=False)
    row = models.IntegerField()
    key = models.TextField()
    verdict = models.TextField()
    #: It needs a person's attention.
    problem = models.BooleanField()
    message = models.TextField()
    amount = models.TextField()
    order_id = models.BigIntegerField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["upload", "-problem", "row"], name="orders_upload_problems_first")]
