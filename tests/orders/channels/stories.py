"""The lives of the trial's orders. Each yields while it waits, and says from its own acts how the order must end."""

from dataclasses import dataclass, field

from orders import messages as m
from orders.models import Order
from tests.orders.cast import send


@dataclass
class End:
    status: str
    #: The mugs that have left the shelf for good. The pot goes with them.
    mugs: int = 0
    tracking_numbers: list = field(default_factory=list)
    refunds: int = 0
    #: The shop has been left with money that nobody has asked it to pay back.
    owed: bool = False


class Life:
    """Three mugs and a pot."""

    def __init__(self, store, channel, story, number):
        self.store, self.channel, self.number, self.end = store, channel, number, None
        self.story, self._steps = story.__name__, story(self)

    def go_on(self):
        try:
            next(self._steps)
        except StopIteration as stop:
            self.end = stop.value
        return self.end is None

    def place(self, payment="card"):
        self.id = self.store.place({"MUG": (3, 1000), "POT": (1, 2499)}, payment=payment)
        yield

    def ours(self):
        return Order.objects.filter(in_store__channel=self.channel, in_store__store_id=self.id).first()

    def until(self, condition):
        while not ((order := self.ours()) and condition(order)):
            yield
        return order

    def ready(self):
        return self.until(lambda order: order.status in ("PAID", "ACCEPTED") and not order.open_holds)

    def ship(self, order, *mugs):
        """A parcel for each number of mugs, and one for the rest. Gives their tracking numbers."""
        numbers = [f"{self.channel.name}{self.number}x{at}".upper() for at in range(len(mugs) + 1)]
        for number, count in zip(numbers, [*mugs, 0], strict=True):
            send(order, m.Ship("DHL", number, some_mugs(order, count) if count else None))
        return numbers


def some_mugs(order, count):
    return [m.Units(next(line.id for line in order.lines if line.sku == "MUG"), count)]


def shipped_in_two_parcels(life):
    yield from life.place()
    return End("SHIPPED", 3, life.ship((yield from life.ready()), 2))


def cash_on_delivery(life):
    yield from life.place("cod")
    return End("SHIPPED", 3, life.ship((yield from life.ready())))


def edited_and_paid_later(life):
    yield from life.place("pending")
    life.store.edit(life.id, "MUG", 2)
    yield
    life.store.pay(life.id)
    return End("SHIPPED", 2, life.ship((yield from life.ready())))


def cancelled_here(life):
    yield from life.place()
    send((yield from life.ready()), m.Cancel("Unwanted"))
    return End("CANCELLED", refunds=1)


def cancelled_there(life):
    yield from life.place()
    life.store.cancel(life.id)
    return End("CANCELLED", owed=True)


def cancelled_and_refunded_there(life):
    yield from life.place()
    life.store.cancel(life.id)
    yield
    life.store.refund(life.id, amount=life.store.standing(life.id).paid)
    return End("CANCELLED", refunds=1)


def one_mug_refunded_there(life):
    yield from life.place()
    life.store.refund(life.id, units={"MUG": 1})
    return End("SHIPPED", 2, life.ship((yield from life.until(lambda order: order.refunded))), refunds=1)


def one_mug_returned_here(life):
    yield from life.place()
    numbers = life.ship(order := (yield from life.ready()))
    yield
    send(order, m.ReceiveReturn(some_mugs(order, 1), restock=True, refund=True))
    return End("SHIPPED", 2, numbers, refunds=1)


def fulfilled_there(life):
    yield from life.place()
    life.store.fulfil(life.id)
    return End("SHIPPED", 3)


def goodwill_on_both_sides(life):
    yield from life.place()
    numbers = life.ship(order := (yield from life.ready()))
    life.store.refund(life.id, amount=300)
    send(order, m.Refund("Late", 200), m.Refund("Still late", 200))
    return End("SHIPPED", 3, numbers, refunds=3)


STORIES = [
    shipped_in_two_parcels,
    cash_on_delivery,
    edited_and_paid_later,
    cancelled_here,
    cancelled_there,
    cancelled_and_refunded_there,
    one_mug_refunded_there,
    one_mug_returned_here,
    fulfilled_there,
    goodwill_on_both_sides,
]
