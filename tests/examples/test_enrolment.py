import time
from collections import Counter

import pytest

from actors.testing import drain
from examples.account_messages import Deposit
from examples.accounts import Account
from examples.enrolment import Enrol, Enrolment, Feedback, Sign
from examples.projections import Timetable
from examples.roster import Book, Finish, Leave, Roster

pytestmark = pytest.mark.django_db(transaction=True)

WORKER = "-m", "celery", "-A", "examples.bare.celery", "worker", "--pool=threads"


def open_class(capacity):
    Roster.ref("yoga", initial={"capacity": capacity}).ask(Leave("nobody"))


def enrol(student):
    Account.ref(student).ask(Deposit(50))
    enrolment = Enrolment.ref(student)
    enrolment.tell(Enrol(student, "yoga", fee=30))
    return enrolment


def outcome(student):
    drain()
    seated = student in Roster.objects.get().students
    return Enrolment.objects.get(key=student).status, Account.objects.get(key=student).balance, seated


@pytest.mark.parametrize(("agreed", "expected"), [(True, ("DONE", 20, True)), (False, ("UNDONE", 50, False))])
def test_the_signature_decides(agreed, expected, mailoutbox):
    open_class(1)
    enrolment = enrol("ada")
    assert (outcome("ada"), mailoutbox[0].subject) == (("RUNNING", 20, True), "Please sign for yoga")
    enrolment.tell(Sign(agreed))
    assert outcome("ada") == expected


def test_a_week_without_a_signature_frees_the_seat_and_refunds_the_fee(clock):
    open_class(1)
    enrol("ada")
    drain()
    clock.advance(days=7)
    assert outcome("ada") == ("UNDONE", 50, False)


def test_a_student_who_has_a_seat_is_refunded_and_keeps_it():
    open_class(2)
    Roster.ref("yoga").ask(Book("ada"))
    enrol("ada")
    assert outcome("ada") == ("UNDONE", 50, True)


def test_the_end_of_a_class_starts_its_feedback(clock, mailoutbox):
    open_class(1)
    Roster.ref("yoga").ask(Book("ada"))
    Roster.ref("yoga").ask(Finish())
    drain()
    assert (Feedback.objects.get().current_step, mailoutbox) == ("pause", [])
    clock.advance(days=1)
    drain()
    assert [letter.subject for letter in mailoutbox] == ["How was yoga?"]


def test_workflows_outlive_killed_workers_of_a_bare_project_which_also_serve_a_client(python, clock):
    def wait_for(holds):
        while not holds():
            assert worker.poll() is None
            time.sleep(0.002)

    open_class(10)
    for number in range(40):
        enrol(f"s{number}").tell(Sign(agreed=True))
    for reached in "book", "send_terms":
        worker = python(*WORKER)
        wait_for(Enrolment.history.filter(current_step=reached).exists)
        worker.kill()
        worker.wait()
    clock.advance(minutes=2)  # Past the leases that they died with.
    worker = python(*WORKER)
    wait_for(lambda: Enrolment.objects.filter(status__in=["DONE", "UNDONE"]).count() == 40)
    wait_for(lambda: Timetable.objects.count() == 10)
    balances = dict(Account.objects.values_list("key", "balance"))
    seated = Roster.objects.get().students
    ends = Counter((e.status, balances[e.student], e.student in seated) for e in Enrolment.objects.all())
    assert ends == {("DONE", 20, True): 10, ("UNDONE", 50, False): 30}
    assert python("-m", "examples.client", "new", "5").communicate()[0] == "5\n"
