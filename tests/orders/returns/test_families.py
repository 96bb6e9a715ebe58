"""Random replacements of an unpaid invoice, and transfers and voids on any of the orders, against a model of the debt.

The lives in `tests/orders/money` follow one order at a time, and so never see money pass between two later on.
"""

import os
from dataclasses import dataclass, field
from random import Random

import pytest

from tests.orders.money.till import item

PRICE = 1000


@dataclass
class Debt:
    """What docs/returns.md says of one order. `received` has what it was paid, by the transfer that it came from."""

    sale: object
    units: int
    received: dict = field(default_factory=dict)
    replacements: list = field(default_factory=list)
    paid_out: int = 0

    @property
    def due(self):
        return self.units * PRICE - sum(self.received.values())

    @property
    def family(self):
        return [self, *(member for one in self.replacements for member in one.family)]

    def takes(self, transfer, amount):
        """Gives what neither it nor its replacements need."""
        self.received[transfer] = min(amount, self.due)
        amount -= self.received[transfer]
        for one in self.replacements:
            amount = one.takes(transfer, amount)
        return amount


@pytest.mark.parametrize("seed", range(int(os.environ.get("FAMILIES", 4))))
def test_the_customer_pays_for_the_goods_once_whichever_order_they_name(sell, seed):
    dice = Random(seed)
    first = Debt(sell(item(PRICE, 6), payment_method="invoice").do("accept").delivered(), 6)
    for _ in range(dice.randint(2, 4)):
        old = dice.choice([one for one in first.family if one.units])
        old.units -= (units := dice.randint(1, min(old.units, 3)))
        old.replacements.append(Debt(old.sale.replaced(quantity=units).delivered(), units))
    voidable = []
    for _ in range(6):
        if voidable and dice.random() < 0.3:
            named, transfer = voidable.pop(dice.randrange(len(voidable)))
            named.sale.do("void_payment", payment=transfer, reason="Another customer's")
            for one in named.family:
                one.received.pop(transfer, None)
        else:
            named, amount = dice.choice([first, *first.family]), dice.choice([300, 1000, 1700, 4000, 6000])
            transfer = named.sale.transfer(amount)["payments"][-1]["id"]
            named.paid_out += (too_much := named.takes(transfer, amount))
            if too_much:
                named.sale.do("confirm_refund", refund=named.sale["refunds"][-1]["id"])
            else:
                voidable.append((named, transfer))
        seen = [(one.sale["due"], sum(one.sale.paid_out)) for one in first.family]
        assert seen == [(one.due, one.paid_out) for one in first.family]
