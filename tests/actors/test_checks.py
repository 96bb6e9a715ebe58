from dataclasses import dataclass

import pytest
from django.db import models
from django.test.utils import isolate_apps
from django_fsm import RETURN_VALUE, FSMField
from simple_history.models import HistoricalRecords

from actors import Message, on_enter, receives, transition
from actors.checks import check_actors, check_model
from actors.declare.registry import hosted
from actors.models import Actor, Children, StatusField
from tests.actors.zoo.messages import Open
from tests.actors.zoo.models import Keeper, Visitor


@pytest.fixture
def faults():
    """Defines an actor with these members, and gives the ids of the checks that it fails."""

    def define(name="Faulty", base=Actor, **members):
        model = type(name, (base,), {"__module__": "tests.actors.zoo.models", **members})
        define.last = model
        return [message.id for message in check_model(model)]

    known = dict(hosted)
    with isolate_apps("tests.actors.zoo"):
        yield define
    hosted.clear()
    hosted.update(known)


def moving(source, target, body=None):
    status = StatusField(["new", "done"], initial="new", final=["done"])

    def move(self, msg: Open): ...

    return {"status": status, "move": transition(status, source, target)(body or move)}


@dataclass
class Thawed(Message):
    pass


def takes_thawed(self, msg: Thawed): ...
def takes_text(self, msg: str): ...
def takes_open(self, msg: Open): ...
def also_takes_open(self, msg: Open): ...
async def awaits(self, msg: Open): ...
def yields(self, msg: Open):
    yield


def test_sound_actors_pass(faults):
    assert faults(**moving("new", "done")) == []


def test_the_installed_actors_pass():
    assert check_actors() == []


@pytest.mark.parametrize(
    ("members", "fault"),
    [
        (
            {"n": models.GeneratedField(expression=models.F("id"), output_field=models.TextField(), db_persist=True)},
            "E004",
        ),
        ({"keeper": models.ForeignKey(Keeper, models.SET(1), related_name="+")}, "W002"),
        ({"tenant": models.ForeignKey(Keeper, models.PROTECT, related_name="+")}, "E012"),
        ({"version": models.IntegerField(default=1)}, "E012"),
        ({"key": models.CharField(max_length=9)}, "E012"),
        ({"created_at": models.DateField()}, "E012"),
        ({"uuid": models.UUIDField(primary_key=True)}, "E013"),
        ({"id": models.UUIDField(primary_key=True), "visitors": Children(Visitor)}, "E013"),
        ({"save": lambda self: None}, "E014"),
        ({"history": HistoricalRecords()}, "E015"),
        ({"key_field": "number"}, "E016"),
        ({"__init__": lambda self: None}, "W004"),
        (moving("new", "done", lambda self: None), "W005"),
        ({"objects": models.Manager()}, "W003"),
        ({"handle": receives(takes_text)}, "E006"),
        ({"handle": receives(awaits)}, "E006"),
        ({"handle": receives(yields)}, "E006"),
        ({"one": receives(takes_open), "two": receives(also_takes_open)}, "E006"),
        ({"handle": receives(takes_thawed)}, "E007"),
        ({"state": FSMField(default="new")}, "E008"),
        (moving("done", "new"), "E009"),
        (moving("new", RETURN_VALUE()), "E010"),
        (moving("new", "dnoe"), "E011"),
        (moving("*", None), "E011"),
        (moving(frozenset(["new"]), "done"), "E011"),
        (moving("new", "done") | {"hook": on_enter("dnoe")(lambda self: [])}, "E011"),
    ],
)
def test_a_model_that_cannot_work_fails_a_check(faults, members, fault):
    assert f"actors.{fault}" in faults(**members)


def test_an_actor_cannot_inherit_from_a_concrete_one(faults):
    assert faults("First") == []
    assert faults("Second", faults.last) == ["actors.E002"]


def test_two_types_cannot_share_a_stored_name(faults):
    faults("First", stored_name="same")
    first = faults.last
    faults("Second", stored_name="same")
    assert [message.id for message in check_model(first)] == ["actors.E005"]
