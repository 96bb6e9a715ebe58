"""How a body that another release stored is read. No database is needed."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

import msgspec
import pytest

from actors import Answer, Converted, Job, Message, Missing, Removed, Renamed, fingerprint
from actors.bodies import read_parsed
from actors.errors import NotYet


@dataclass(frozen=True)
class Part:
    former_fields = (Renamed("code", to="sku"),)

    sku: str = ""
    parts: "list[Part]" = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Buy(Message, formerly="purchase"):
    former_fields = (
        Renamed("price", to="euros"),
        Converted("euros", to="cents", by=lambda euros: int(Decimal(euros) * 100)),
        Removed("memo"),
        Missing("currency", means="EUR"),
    )

    currency: str
    buyer: str
    cents: int = 0
    speed: Literal["slow", "fast"] | None = None
    parts: dict[str, tuple[int, Part | None]] = field(default_factory=dict)


@dataclass(frozen=True)
class Found(Answer[Part]): ...


@pytest.mark.parametrize("stored", [{"price": "1.50", "memo": "x"}, {"euros": "1.50"}, {"cents": 150}])
def test_a_body_of_any_earlier_release_takes_the_steps_that_it_needs(stored):
    assert read_parsed(stored | {"buyer": "ada"}, Buy) == Buy("EUR", "ada", 150)


def test_values_are_converted_at_any_depth():
    stored = {"currency": "USD", "buyer": "ada", "parts": {"a": [1, {"code": "A", "parts": [{"code": "B"}]}]}}
    assert read_parsed(stored, Buy) == Buy("USD", "ada", parts={"a": (1, Part("A", [Part("B")]))})
    assert read_parsed({"value": {"code": "A"}}, Found).value == Part("A")


@pytest.mark.parametrize(
    ("stored", "reason"),
    [
        ({"buyer": "ada", "gift": False}, "Buy has no field `gift`"),
        ({"buyer": "ada", "parts": {"a": [1, {"parts": [{"colour": "red"}]}]}}, "Part has no field `colour`"),
        ({}, "Buy was stored without `buyer`"),
        ({"buyer": "ada", "speed": "overnight"}, "choice 'overnight'"),
        ({"buyer": "ada", "euros": "1", "cents": 5}, "both `euros` and `cents`"),
        ({"buyer": "ada", "euros": "much"}, "Converting `euros` of Buy raised InvalidOperation"),
    ],
)
def test_a_body_that_still_differs_waits(stored, reason):
    with pytest.raises(NotYet, match=reason):
        read_parsed(stored, Buy)


def test_a_value_of_the_wrong_type_is_an_error_and_does_not_wait():
    with pytest.raises(msgspec.ValidationError):
        read_parsed({"buyer": 5}, Buy)


def test_a_former_name_cannot_be_used_again():
    @dataclass(frozen=True)
    class Confused:
        former_fields = (Renamed("a", to="b"),)
        a: int = 0
        b: int = 0

    with pytest.raises(NotYet, match="cannot use that name again"):
        read_parsed({"a": 1}, Confused)


def test_renaming_changes_neither_what_a_retry_must_match_nor_where_a_job_queues(monkeypatch):
    @dataclass(frozen=True)
    class Before(Message):
        amount: int

    @dataclass(frozen=True)
    class After(Message, formerly="before"):
        former_fields = (Renamed("amount", to="total"), Renamed("total", to="cents"))
        cents: int

    assert fingerprint("a", "k", Before(1)) == fingerprint("a", "k", After(1)) != fingerprint("a", "k", After(2))
    monkeypatch.setattr(Job, "registry", {})

    class Post(Job, formerly="send"): ...

    assert (Post().destination, Job.registry) == ("send", {"send": Post, "post": Post})
