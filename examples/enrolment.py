"""Workflows: one that a message starts and that undoes its steps, and one that an event starts."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Never

from django.db import models

from actors import Invalid, Message, creates
from actors.workflows import Call, Run, Sleep, Wait, Workflow, starts_on, step
from examples.account_messages import Deposit, Withdraw
from examples.accounts import Account
from examples.letters import SendLetter
from examples.roster import Book, Finished, Leave, Roster


@dataclass(frozen=True)
class Enrol(Message):
    student: str
    course: str
    fee: int


@dataclass(frozen=True)
class Sign(Message):
    agreed: bool


class Enrolment(Workflow[Enrol | Sign]):
    student = models.TextField()
    course = models.TextField()
    fee = models.IntegerField()
    seated = models.BooleanField(default=False)

    @creates
    def enrol(self, msg: Enrol) -> None:
        self.student, self.course, self.fee = msg.student, msg.course, msg.fee

    @step
    def pay(self) -> Call[int]:
        return Call(Account.ref(self.student, tenant=self.tenant), Withdraw(self.fee))

    @pay.undo
    def refund(self) -> Call[int]:
        return Call(Account.ref(self.student, tenant=self.tenant), Deposit(self.fee))

    @step
    def book(self) -> Call[bool]:
        return Call(Roster.ref(self.course, tenant=self.tenant), Book(self.student))

    @book.done
    def booked(self, new: bool) -> None:
        if not new:
            raise Invalid(f"{self.student} has a seat already.")
        self.seated = True

    @book.undo
    def leave(self) -> Call[None] | None:
        return Call(Roster.ref(self.course, tenant=self.tenant), Leave(self.student)) if self.seated else None

    @step
    def send_terms(self) -> Run[str]:
        return Run(SendLetter(self.student, f"Please sign for {self.course}"))

    @step
    def signature(self) -> Wait[Sign]:
        return Wait(timeout=timedelta(days=7))

    @signature.done
    def signed(self, msg: Sign) -> None:
        if not msg.agreed:
            raise Invalid("The terms were declined.")


class Feedback(Workflow[Never]):
    """Writes to a class's teacher a day after it is over. Its key is the roster's."""

    attended = models.IntegerField()

    @starts_on
    def class_over(self, event: Finished) -> None:
        self.attended = len(event.students)

    @step
    def pause(self) -> Sleep:
        return Sleep(timedelta(days=1))

    @step
    def write(self) -> Run[str] | None:
        return Run(SendLetter("teacher", f"How was {self.key}?")) if self.attended else None
