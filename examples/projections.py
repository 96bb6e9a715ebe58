"""A read model that answers what no single roster can: which classes a student takes."""

from typing import ClassVar, Self

from django.db import models

from actors import Projection, Published, folds
from examples.roster import Booked, Left


class Timetable(models.Model):
    tenant = models.TextField()
    student = models.TextField(db_index=True)
    course = models.TextField()
    since = models.DateTimeField()

    objects: ClassVar[models.Manager[Self]] = models.Manager()

    def __str__(self) -> str:
        return f"{self.student} takes {self.course}"


class Timetables(Projection):
    tables = [Timetable]

    @folds
    def booked(self, event: Booked, published: Published) -> None:
        Timetable.objects.create(tenant=self.tenant, student=event.student, course=published.key, since=published.at)

    @folds
    def left(self, event: Left, published: Published) -> None:
        Timetable.objects.filter(tenant=self.tenant, student=event.student, course=published.key).delete()
