"""Takes a person out of an order's own rows. `services.erasure` does the same to every copy of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from actors import Effects
from orders import details, events
from orders.jobs import SyncCheckout
from orders.mentions import Person, stand_in
from orders.models.parts import Hold
from orders.models.record import OrderRecord as Order
from orders.provider_registry import PAYMENT_PROVIDERS
from orders.rules import holds
from orders.rules.money import sales
from orders.status import OPEN
from orders.text import tidy

#: These say anything at all, so on the person's own order they are emptied.
_FREE: dict[str, Any] = {"reason": "", "metadata": {}, "note": "", "answer": "", "asked_for": None}
#: These are worth keeping, and lose only the person's name.
_TYPED = "reason", "note", "answer", "text", "name", "external_id", "owner", "carrier", "tracking_number"
_REFERENCES = "reference", "payment_id"


@dataclass(frozen=True)
class Eraser:
    person: Person
    order: str
    #: False on an order of somebody else's, which only mentions the person.
    theirs: bool

    def finds(self, text: object) -> bool:
        return isinstance(text, str) and (self.person.hinted_in if self.theirs else self.person.named_in)(text)

    def text(self, text: str) -> str:
        return self.person.struck_from(text) if self.finds(text) else text

    def changes(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """To the fields of a child row, an event or a message."""
        changes = {name: self.text(values[name]) for name in _TYPED if self.finds(values.get(name))}
        # A provider's ids name nobody, and refunds need them.
        if values.get("provider") not in PAYMENT_PROVIDERS:
            named = (name for name in _REFERENCES if self.finds(values.get(name)))
            changes |= {name: stand_in(self.order, tidy(values[name])) for name in named}
        return changes | {name: blank for name, blank in _FREE.items() if self.theirs and values.get(name)}


def _strike(order: Order, eraser: Eraser) -> None:
    returned = [line for one in order.returns for line in one.lines]
    goods = *order.returns, *returned, *order.lines, *order.shipments, *order.handovers
    for row in *goods, *order.payments, *order.refunds, *order.holds:
        for name, value in eraser.changes(vars(row)).items():
            setattr(row, name, value)


def strike_mentions(order: Order, known_by: list[str]) -> Effects:
    _strike(order, Eraser(Person(known_by), order.key, theirs=False))
    return []


def erase(order: Order, known_by: list[str]) -> Effects:
    _strike(order, Eraser(Person(known_by), order.key, theirs=True))
    sales.describe_customer(order, **details.erased())
    order.customer.erased = True
    effects: Effects = [events.CustomerErased()]
    if order.status in OPEN and order.units_to_ship:
        effects += holds.place(order, Hold.Kind.ERASED, "The customer's address has been erased.")
    if order.payment_url:
        # Or they could pay for an order that has nowhere to go.
        order.payment_url = None
        effects.append(SyncCheckout())
    return effects
