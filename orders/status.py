"""The order's eight states. Anything finer, such as "partly shipped", is read from its child rows."""

from django.db import models

from actors import Group


class Status(models.TextChoices):
    NEW = "NEW"
    AWAITING_PAYMENT = "AWAITING_PAYMENT", "Awaiting payment"
    ACCEPTED = "ACCEPTED"
    PAID = "PAID"
    SHIPPED = "SHIPPED"
    DELIVERED = "DELIVERED"
    CANCELLED = "CANCELLED"
    RETURNED = "RETURNED"


NEW, AWAITING_PAYMENT = Status.NEW.value, Status.AWAITING_PAYMENT.value
ACCEPTED, PAID = Status.ACCEPTED.value, Status.PAID.value
SHIPPED, DELIVERED = Status.SHIPPED.value, Status.DELIVERED.value
CANCELLED, RETURNED = Status.CANCELLED.value, Status.RETURNED.value

UNPAID = Group("unpaid", NEW, AWAITING_PAYMENT, ACCEPTED)
TO_SHIP = Group("to ship", ACCEPTED, PAID)
OPEN = Group("open", NEW, AWAITING_PAYMENT, ACCEPTED, PAID)
SENT = Group("sent", SHIPPED, DELIVERED)
#: Nothing is left to ship.
GONE = (*SENT, RETURNED)
EVERY_STATE = tuple(Status.values)


def all_but(*states: str) -> list[str]:
    return [state for state in EVERY_STATE if state not in states]
