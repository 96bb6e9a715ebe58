"""Sensible values for a command, and what they stand for in the model."""

from orders import messages as m
from tests.orders.money.life import OPEN

#: Each step with its weight, and the command that the order must be offering for it.
STEPS = {}


def step(weight, command="add_note"):
    return lambda function: STEPS.setdefault(function, (weight, command)) and function


def some_amount(dice, most):
    return max(dice.choice([1, 100, most // 10, most // 3, most // 2, most]), 1)


def some_units(dice, order, most):
    lines = [line for line in order.lines if most(line) > 0] or order.lines
    chosen = dice.sample(lines, dice.randint(1, len(lines)))
    return [m.Units(line.id, dice.randint(1, max(most(line), 1))) for line in chosen]


def some_goods(dice, order):
    """Lines, shipping or both."""
    lines = some_units(dice, order, lambda line: line.refundable)
    return dice.choice([(lines, False), (lines, False), (lines, True), (None, True)])


def some_payment(dice, order):
    return dice.choice(order.payments).id if order.payments and dice.random() < 0.25 else None


def parts(life, units, shipping=False):
    ids = [line.id for line in life.order.lines]
    chosen = {life.model.parts[ids.index(one.id)]: one.quantity for one in units or []}
    return chosen | {life.model.parts[-1]: life.model.parts[-1].billed} if shipping else chosen


def left_of(order, payment):
    return payment.amount - sum(one.amount for one in order.refunds if one.payment == payment.id and one.counts)


def returns_deposit(order, model):
    return order.status in OPEN and model.due > 0


def unconfirmed(order, payment=None):
    return sum(one.amount for one in order.refunds if one.awaits_staff and (not payment or one.payment == payment.id))
