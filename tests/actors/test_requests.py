"""A retry that crosses a deployment is still the same request."""

from dataclasses import dataclass

from actors import Message, added
from actors.write.command import fingerprint


@dataclass(frozen=True)
class OldItem:
    sku: str


@dataclass(frozen=True)
class NewItem:
    sku: str
    tags: dict[str, str] = added({})


@dataclass(frozen=True)
class OldBuy(Message, name="buy"):
    items: list[OldItem]
    tax: int = 0


@dataclass(frozen=True)
class NewBuy(Message, name="buy"):
    items: list[NewItem]
    tax: int | None = added(None, formerly=0)
    note: str = added("")


def same(one, other):
    return fingerprint("shop.Cart", "1", one) == fingerprint("shop.Cart", "1", other)


def test_added_fields_at_their_defaults_make_no_other_request():
    assert same(OldBuy([OldItem("MUG")]), NewBuy([NewItem("MUG")]))
    assert same(OldBuy([OldItem("MUG")], 7), NewBuy([NewItem("MUG")], 7))


def test_a_value_in_an_added_field_does():
    for new in NewBuy([NewItem("MUG")], note="Gift"), NewBuy([NewItem("MUG", {"a": "b"})]), NewBuy([NewItem("MUG")], 1):
        assert not same(OldBuy([OldItem("MUG")]), new)
