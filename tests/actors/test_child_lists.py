"""A list of children makes its instances only as they are asked for, and must still behave as a plain list does."""

import random
from operator import attrgetter
from types import SimpleNamespace

import pytest

from actors.context import current_batch
from actors.declare.children import ChildList
from actors.storage.rows import table_of
from tests.actors.zoo.models import Visitor

TABLE, NAMES = table_of(Visitor), "abc"
name_of = attrgetter("name")


def ids_by_name(visitor):
    return visitor.name, visitor.id


@pytest.fixture
def batch():
    token = current_batch.set(SimpleNamespace(memo={}))
    yield
    current_batch.reset(token)


def test_random_messages_find_what_a_plain_list_has(batch):
    dice, rows = random.Random(1), []
    for _ in range(300):
        children, plain = ChildList.over(rows, TABLE), {row.id: row.name for row in rows}
        children.parent_id, children.link, children.last_id = 0, "owner", max(plain, default=0)
        for step in dice.choices(["add", "rename", "remove"], [10, 5, 1], k=dice.randrange(4)):
            name = dice.choice(NAMES)
            if step == "add" or not plain:
                plain[children.add(Visitor(name=name)).id] = name
            elif step == "rename":
                children.get(id := dice.choice(list(plain))).name = plain[id] = name
            else:
                del plain[children.pop(dice.randrange(len(plain))).id]
            wanted = [id for id in plain if plain[id] == name]
            assert [child.id for child in children.where(name_of, name)] == wanted
            assert children.sums(ids_by_name).get(name, 0) == sum(wanted)
        assert len(children) == len(plain)
        assert [(child.id, child.name) for child in children] == list(plain.items())
        # One message in five is refused, and the next starts from the same rows.
        if dice.random() < 0.8:
            rows = [TABLE.row(child, None) for child in children]
