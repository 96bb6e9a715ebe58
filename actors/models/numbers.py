from django.db import models

from actors.models.queues import Addressed


class ChildNumbers(Addressed):
    """Keeps a removed child's id from being used again. An actor has a row once it has lost its newest child."""

    pk = models.CompositePrimaryKey("actor", "tenant", "key")
    #: For each kind of child, the highest number that had been given by then.
    last = models.JSONField()
