"""Holds, edits, notes and erasure."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

from actors import added
from orders.details import Address
from orders.jobs import MailKind
from orders.messages.base import Internal, NewLine, NewQuantity, OrderMessage, Repaying
from orders.scopes import Scope
from orders.values import (
    MOST_LINES,
    Email,
    HoldId,
    Name,
    Reason,
    Short,
)


@dataclass(frozen=True)
class Hold(OrderMessage):
    """Stop the order from shipping until this hold is released. Its owner is the sender unless named."""

    scope = Scope.ORDERS

    reason: Reason
    owner: Short = ""


@dataclass(frozen=True)
class Release(OrderMessage):
    """Release one hold."""

    scope = Scope.ORDERS

    hold: HoldId


@dataclass(frozen=True)
class EditAddress(OrderMessage):
    """Change where the order goes, and whom it is for. A new address replaces the old one whole."""

    scope = Scope.ORDERS

    shipping_address: Address | None = None
    name: Name | None = None
    email: Email | None = None
    billing_address: Address | None = added(None)


@dataclass(frozen=True)
class EditLines(Repaying):
    """Set the ordered quantities, or add products. The difference is refunded, or holds a paid order until paid."""

    scope = Scope.ORDERS

    lines: Annotated[list[NewQuantity], Meta(max_length=MOST_LINES)] = field(default_factory=list)
    reason: Reason | None = None
    add: Annotated[list[NewLine], Meta(max_length=MOST_LINES)] = added([])


@dataclass(frozen=True)
class AddNote(OrderMessage):
    """Add a note to the timeline."""

    scope = Scope.ORDERS
    quiet = True

    text: Reason

    @property
    def reason(self) -> str:
        return self.text


@dataclass(frozen=True)
class ResendMail(OrderMessage):
    """Send one of the order's mails again, to the address and with the figures that the order has now."""

    scope = Scope.ORDERS

    kind: Literal["latest", MailKind] = "latest"


@dataclass(frozen=True)
class Erase(Internal):
    """The customer's details are to go."""

    #: Their names and e-mail addresses, past ones too, to be struck out of whatever else was typed.
    known_by: list[str] = added([])


@dataclass(frozen=True)
class StrikeOut(Internal):
    """Another order's customer is being erased, and this one mentions them."""

    known_by: list[str]
