"""The steps of a life that hand units to a warehouse, and ask for them back."""

from orders import messages as m
from tests.orders.money.choices import step


@step(6, "send_to_warehouse")
def hand_over(life, dice, order, model):
    life.send(m.SendToWarehouse(), "handover")


@step(2, "recall")
def recall(life, dice, order, model):
    cancel = dice.random() < 0.6 and not order.open_holds
    if life.send(m.Recall("Why", cancel), "recall") and cancel:
        if order.shipments:
            dropped = {part: part.waiting for part in model.parts}
            for part in dropped:
                part.waiting = 0
        else:
            life.billed_when_cancelled = [part.billed for part in model.parts[:-1]]
            dropped = {part: part.billed for part in model.parts}
        model.take_off(dropped)


@step(3, "confirm_recall")
def give_up(life, dice, order, model):
    life.send(m.ConfirmRecall())
