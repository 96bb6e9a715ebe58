"""A class roster in event style: commands decide what happened, and reactions change the actor."""

from dataclasses import dataclass

from django.db import models

from actors import Askable, Effects, Event, Group, Message, Record, Refused, When, receives, transition
from actors.models import Actor, Child, Children, StatusField, parent


@dataclass(frozen=True)
class Book(Askable[bool]):
    """Answers whether the seat is new."""

    student: str


@dataclass(frozen=True)
class Leave(Askable[None]):
    student: str


@dataclass(frozen=True)
class Finish(Message):
    pass


@dataclass(frozen=True)
class Booked(Event, name="roster.booked"):
    student: str


@dataclass(frozen=True)
class Left(Event, name="roster.left"):
    student: str


@dataclass(frozen=True)
class Finished(Event, name="roster.finished"):
    students: tuple[str, ...]


class ClassFull(Refused):
    """Every seat is taken."""


class Seat(Child):
    roster = parent("examples.Roster")
    student = models.TextField()


RUNNING = Group("running", "OPEN", "FULL")


class Roster(Actor[Book | Leave | Finish]):
    status = StatusField(["OPEN", "FULL", "OVER"], initial="OPEN", final=["OVER"], groups=[RUNNING])
    capacity = models.PositiveIntegerField()
    seats = Children(Seat)

    @property
    def students(self) -> tuple[str, ...]:
        return tuple(seat.student for seat in self.seats)

    def is_full(self) -> bool:
        return len(self.seats) >= self.capacity

    @receives(state=RUNNING)
    def book(self, msg: Book) -> Effects:
        if msg.student in self.students:
            return [msg.reply(False)]
        if self.is_full():
            raise ClassFull
        return [Record(Booked(msg.student)), msg.reply(True)]

    @receives(state=RUNNING)
    def leave(self, msg: Leave) -> Effects:
        if msg.student not in self.students:
            return [msg.reply(None)]
        return [Record(Left(msg.student)), msg.reply(None)]

    @transition(field=status, source="OPEN", target=When(is_full, "FULL"))
    def booked(self, event: Booked) -> None:
        self.seats.add(Seat(student=event.student))

    @transition(field=status, source=RUNNING, target="OPEN")
    def left(self, event: Left) -> None:
        del self.seats[self.students.index(event.student)]

    @transition(field=status, source=RUNNING, target="OVER")
    def finish(self, msg: Finish) -> Effects:
        return [Finished(self.students)]
