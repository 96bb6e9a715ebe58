"""Which order has a provider's payment on its books. As an actor, it is locked and committed with that order."""

from dataclasses import dataclass

from django.db import models

from actors import LONGEST_KEY, Effects, Message, Then, receives
from actors.models import Actor
from orders.refusals import PaymentTaken


@dataclass(frozen=True)
class Claim(Message):
    internal = True

    order: str


@dataclass(frozen=True)
class Disclaim(Message):
    internal = True

    order: str


class PaymentClaim(Actor[Claim | Disclaim]):
    #: The order's reference.
    holder = models.TextField(blank=True)

    class Meta:
        default_permissions = ()

    @staticmethod
    def key_of(provider: str, payment: str) -> str:
        return f"{provider}/{payment}"[:LONGEST_KEY]

    @classmethod
    def then(cls, message: Claim | Disclaim, tenant: str, provider: str, payment: str) -> Then[Claim | Disclaim]:
        return Then(message, to=cls.ref(cls.key_of(provider, payment), tenant=tenant))

    @receives
    def claim(self, msg: Claim) -> Effects:
        if self.holder not in ("", msg.order):
            raise PaymentTaken(f"Payment {self.key} is on the books of order {self.holder}.")
        self.holder = msg.order
        return []

    @receives
    def disclaim(self, msg: Disclaim) -> Effects:
        if self.holder == msg.order:
            self.holder = ""
        return []
