import math
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
from django.db import DataError, IntegrityError
from django.utils.safestring import mark_safe
from django.utils.translation import gettext_lazy

from actors import SetTimer
from actors.models import ValueField
from actors.storage.actor_sql import _array
from actors.storage.prepared import Prepared
from actors.testing import drain
from tests.actors.cast import batch, do, errors, returning, setting, sql, stored
from tests.actors.zoo.models import Counter, Keeper, Size, Specimen

pytestmark = pytest.mark.usefixtures("commits")
specimen = Specimen.ref("a")

VALUES = {
    "price": [Decimal("1234567890123456789012345678.90"), Decimal("-0.01")],
    "weight": [0.1 + 0.2, 1e300, math.inf, 0.0, None],
    "age": [timedelta(days=400, microseconds=1), timedelta(seconds=-1), timedelta()],
    "photo": [bytes(range(256)), b""],
    "tag": [uuid4()],
    "facts": [{"a": [1, 2.5, None, "é"]}, "text", 0, False, [], None],
    "words": [['a "b"', "c,d", "NULL", "\\", ""], []],
    "numbers": [[1, None, 70000]],
    "prices": [[Decimal("1.50")]],
    "size": [Size.LARGE],
    "seen": [datetime(2001, 2, 3, 4, 5, 6, 7, UTC)],
    "born": [date(2000, 2, 29)],
    "feeding": [time(23, 59, 59, 999999)],
    "tame": [True],
    "host": ["192.0.2.1", "2001:db8::1"],
    "papers": ["papers/a.pdf"],
    "order": ["it's 100% \\ $1 😀", mark_safe("<b>"), gettext_lazy("lazy")],
    "friend": [Counter.ref("b", tenant="t"), None],
    "r": [255],
    "stored": [3],
}


def seen(name):
    return specimen.ask(do(lambda actor, msg: [msg.reply(getattr(actor, name))]))


@pytest.mark.parametrize("name", VALUES)
def test_a_value_is_the_same_to_the_next_handler_the_orm_and_the_history(name):
    for value in VALUES[name]:
        specimen.ask(setting(**{name: value}))
        version = stored(model=Specimen).version
        assert seen(name) == value
        actor = stored(model=Specimen)
        assert getattr(actor, name) == getattr(actor.as_of(version=version), name) == value
        assert actor.version == version


@pytest.mark.parametrize("name", VALUES)
def test_a_starting_value_survives_the_mailbox(name):
    Specimen.ref("a", initial={name: VALUES[name][0]}).tell(returning())
    drain()
    assert seen(name) == VALUES[name][0]


def test_a_starting_value_for_no_column_is_named():
    with pytest.raises(TypeError, match="no column called wings"):
        Specimen.ref("a", initial={"wings": 2}).tell(returning())


def test_lists_and_json_changed_in_place_are_stored():
    specimen.ask(setting(facts={"a": []}))
    specimen.ask(do(lambda actor, msg: [msg.reply(actor.facts["a"].append(1))]))
    specimen.ask(do(lambda actor, msg: [msg.reply(actor.words.append("w"))]))
    assert (seen("facts"), seen("words")) == ({"a": [1]}, ["w"])


def test_a_decimal_is_rounded_between_messages_of_one_batch_as_it_is_between_batches():
    third = do(lambda actor, msg: setattr(actor, "price", actor.price + Decimal("0.335")))
    batch(third, third, third, model=Specimen)
    assert seen("price") == Decimal("1.02")


def test_a_foreign_key_is_set_by_instance_and_checked():
    keeper = Keeper.objects.create(name="ann")
    outcomes = batch(setting(keeper=keeper), setting(keeper_id=keeper.id + 1), model=Specimen)
    assert (errors(outcomes), seen("keeper")) == ([None, IntegrityError], keeper)


def test_defaults_from_the_database_are_there_for_the_first_handler():
    assert seen("legs") == 4
    assert abs(seen("seen") - seen("created_at")) < timedelta(minutes=1)


def test_auto_now_follows_changes_and_auto_now_add_does_not():
    first, last = seen("first_saved"), seen("last_saved")
    assert seen("last_saved") == last
    specimen.ask(setting(tame=True))
    assert seen("first_saved") == first
    assert seen("last_saved") > last


def test_a_value_outside_its_column_is_refused_and_never_cut():
    Specimen.ref("b").ask(setting(serial=1))
    sent = setting(size="xl"), setting(legs=-1), setting(tame=None), setting(serial=1), setting(legs=2)
    assert errors(batch(*sent, model=Specimen)) == [DataError, IntegrityError, IntegrityError, IntegrityError, None]


def test_a_later_message_of_the_batch_cannot_hide_the_breach_of_a_check_constraint():
    outcomes = batch(setting(order="cats"), setting(order="dogs?"), setting(order="dogs"), model=Specimen)
    assert errors(outcomes) == [None, IntegrityError, None]
    assert "zoo_specimen_is_sure" in str(outcomes[1].error)


def test_a_row_can_have_more_columns_than_a_function_takes_arguments():
    assert sql(f"select {_array(list(map(str, range(250))))}") == [(list(range(250)),)]


def test_a_prepared_queryset_gives_what_the_orm_gives():
    @Prepared
    def others(key, legs):
        return Specimen.objects.filter(legs=legs).exclude(key=key).exclude(order__contains="50%").order_by("-key")

    for key in "abc'":
        Specimen.ref(key).ask(setting(**{name: values[0] for name, values in VALUES.items() if name != "photo"}))
    expected = [{**vars(one), "_state": None} for one in others.build("'", 4)]
    assert [{**vars(one), "_state": None} for one in others("'", 4)] == expected
    assert (len(expected), others.first("a", 5)) == (3, None)


def test_a_time_that_could_not_be_read_back_fails_its_message_and_leaves_the_actor_readable():
    far = datetime.fromisoformat("9999-12-31T23:59:59-01:00")
    messages = setting(seen=far), returning(SetTimer("far", returning(), at=far)), setting(r=1)
    assert errors(batch(*messages, model=Specimen)) == [OverflowError, OverflowError, None]
    specimen.ask(setting(seen=datetime.fromisoformat("2026-01-01T00:00:00+16:00")))
    assert stored(model=Specimen).seen == datetime(2025, 12, 31, 8, tzinfo=UTC)


@pytest.mark.parametrize("price", ["1e28", "-1e2000", "9" * 28 + ".995"])
def test_a_decimal_that_is_too_large_names_its_field(price):
    with pytest.raises(DataError, match="too large for price"):
        specimen.ask(setting(price=Decimal(price)))


@dataclass(frozen=True)
class Address:
    street: str


def test_a_value_that_only_a_newer_class_can_hold_shows_as_json():
    read = ValueField(Address).read
    assert (read(b'{"street": "High", "floor": 2}'), read(b'{"road": "High"}')) == (Address("High"), {"road": "High"})
