"""The record of who changed a shop's staff, keys and settings."""

from django.db import models
from django.db.models.functions import Now

from orders.models.shop import Shop


class SettingChange(models.Model):
    class Action(models.TextChoices):
        ADDED = "added"
        CHANGED = "changed"
        DELETED = "deleted"

    #: None for what belongs to no shop, such as a role or a superuser.
    shop = models.ForeignKey(Shop, models.CASCADE, null=True, related_name="setting_changes")
    at = models.DateTimeField("when", db_default=Now())
    #: Text, so that it outlasts the account.
    by = models.TextField("who")
    action = models.TextField(choices=Action)
    #: The row's model and primary key, as in `orders.apikey:7`.
    row = models.TextField()
    subject = models.TextField("what")
    #: Each a label, the old value and the new, as text.
    differences = models.JSONField(default=list)

    class Meta:
        default_permissions = ("view",)
        verbose_name = "change"

    def __str__(self) -> str:
        return self.subject
