import json

import pytest

from actors import NotStarted, projector
from actors.models import FeedEvent
from actors.testing import check_table, drain, illegal_in
from examples.projections import Timetable, Timetables
from examples.roster import Book, Booked, ClassFull, Finish, Leave, Left, Roster

pytestmark = pytest.mark.django_db(transaction=True)

yoga = Roster.ref("yoga", initial={"capacity": 2})


def test_200_students_in_four_processes_fill_exactly_30_seats(python):
    racers = [python("-m", "tests.examples.students", *[f"s{n}" for n in range(p, 200, 4)]) for p in range(4)]
    assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 4
    for racer in racers:
        print(file=racer.stdin, flush=True)
    answers = {student: answer for racer in racers for student, answer in json.load(racer.stdout).items()}
    seated = sorted(student for student, answer in answers.items() if answer == [True, False])
    assert (len(seated), list(answers.values()).count("full")) == (30, 170)
    roster = Roster.objects.get()
    assert (sorted(roster.students), roster.status, roster.version) == (seated, "FULL", 30)
    drain()
    assert sorted(Timetable.objects.values_list("student", flat=True)) == seated


def test_booking_twice_is_a_no_op_even_when_the_class_is_full():
    assert [yoga.ask(Book(student)) for student in ("ada", "ada", "bob", "ada")] == [True, False, True, False]
    drain()
    assert (Roster.objects.get().version, FeedEvent.objects.count()) == (2, 2)


def test_a_roster_does_not_start_without_a_capacity():
    with pytest.raises(NotStarted):
        Roster.ref("yoga").ask(Book("ada"))


def test_timetables_follow_the_rosters_and_are_the_same_when_rebuilt():
    for message in Book("ada"), Book("bob"), Leave("ada"), Leave("ada"), Book("cy"):
        yoga.ask(message)
    drain()
    rows = Timetable.objects.order_by("student").values_list("student", "course", "since")
    before = list(rows)
    assert [student for student, *_ in before] == ["bob", "cy"]
    assert (projector.rebuild(Timetables), list(rows.all())) == (4, before)


def test_every_message_in_every_state():
    def arrange(state):
        roster = Roster.ref(Roster.objects.count(), initial={"capacity": 2})
        for message in Book("ada"), *{"OPEN": [], "FULL": [Book("bob")], "OVER": [Finish()]}[state]:
            roster.ask(message)
        return Roster.objects.get(key=roster.key)

    messages = [Book("cy"), Leave("ada"), Finish(), Booked("cy"), Left("ada")]
    table = {
        "book": {"OPEN": "FULL", "FULL": ClassFull, **illegal_in("OVER")},
        "leave": {"OPEN": "OPEN", "FULL": "OPEN", **illegal_in("OVER")},
        "finish": {"OPEN": "OVER", "FULL": "OVER", **illegal_in("OVER")},
        "roster.booked": {"OPEN": "FULL", "FULL": "FULL", "OVER": "OVER"},
        "roster.left": {"OPEN": "OPEN", "FULL": "OPEN", "OVER": "OVER"},
    }
    check_table(Roster, table, arrange, lambda name, roster: {m.stored_name: m for m in messages}[name])
