"""What an erasure would touch. Staff are shown these, and erasure goes by nothing else."""

import hashlib
from dataclasses import dataclass
from typing import Literal

import msgspec

from orders.mentions import Person

Kind = Literal["order", "mention", "payment", "message", "upload"]


class Trace(msgspec.Struct, frozen=True):
    """One place that knows the customer."""

    kind: Kind
    #: Of the order, the payment or the upload. A message has none, and its label is its order's reference.
    id: int
    label: str
    #: Why it is taken to be about the customer.
    reason: str = ""
    #: It may be about somebody else, so whoever erases decides.
    optional: bool = False
    #: Whether it goes if nobody decides.
    likely: bool = True
    warnings: list[str] = []

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.id}"


@dataclass(frozen=True)
class Findings:
    tenant: str
    #: Empty for a customer who gave none.
    email: str
    person: Person
    traces: list[Trace]

    @property
    def confirmation(self) -> str:
        """It changes with anything that was shown, so a confirmation holds only for what it was given for."""
        return hashlib.sha256(msgspec.json.encode([self.tenant, self.email, self.traces])).hexdigest()[:32]

    def chosen(self, ticked: list[str] | None = None) -> list[Trace]:
        """`ticked` names the optional traces that are to go. Without it, the likely ones do."""
        if ticked is None:
            return [trace for trace in self.traces if trace.likely]
        names = set(ticked)
        return [trace for trace in self.traces if not trace.optional or trace.name in names]


def ids_of(kind: Kind, traces: list[Trace]) -> list[int]:
    return [trace.id for trace in traces if trace.kind == kind]
