"""Two places for an order to live. Each has the `order` as it stands, and its `entries`."""

from collections import defaultdict
from itertools import count

from django.utils import timezone

from actors import Append, Instead, OnBehalf, Refused, Then
from orders import files
from orders.models import Entry, Order
from orders.services.configuration import configure
from tests.orders.files.desk import load, verdicts


def open_shop(slug):
    """Card payments go back through Stripe and transfers by hand. No job runs, so nothing is called."""
    return configure(slug, 'write_off_percent = 50\n[stripe]\napi_key = "sk_test_unused"')[0]


class InDatabase:
    """The whole write path, with its constraints."""

    references = map(str, count(1))

    def __init__(self, shop):
        self.shop = shop

    def place(self, create):
        Order.ref(reference := next(self.references), tenant=self.shop.slug).ask(create)
        self.turn_to(reference)

    def turn_to(self, reference):
        self.order = Order.objects.get(tenant=self.shop.slug, key=reference)
        self.entries = list(Entry.objects.filter(order=self.order).order_by("number"))

    def send(self, message):
        self.order.self_ref.ask(message)
        self.turn_to(self.order.key)

    def move_to_another_shop(self):
        file = "".join(files.export(Order.objects.filter(id=self.order.id)))
        self.shop = open_shop(f"shop-{next(self.references)}")
        results = load("orders", file, shop=self.shop.slug)
        assert verdicts(results) == ["done"], results
        self.turn_to(self.order.key)
        return True


class InMemory:
    """The handlers alone, which is many times quicker."""

    def __init__(self, shop):
        self.shop = shop
        self.orders, self.journals = {}, defaultdict(list)

    def place(self, create):
        self.handle("1", create)
        self.turn_to("1")

    def turn_to(self, reference):
        self.order, self.entries = self.orders[reference], self.journals[reference]

    def send(self, message):
        orders, lengths = dict(self.orders), {key: len(entries) for key, entries in self.journals.items()}
        try:
            self.handle(self.order.key, message)
        except Refused:
            # An order that it places may refuse after this one has changed.
            self.orders = orders
            for key, entries in self.journals.items():
                del entries[lengths.get(key, 0) :]
            raise
        self.turn_to(self.order.key)

    def move_to_another_shop(self):
        """Files are read from the database."""
        return False

    def handle(self, reference, message):
        kind = Order.actor_type
        if before := self.orders.get(reference):
            # A copy, since a handler may change it and then refuse.
            children = {
                name: [declared.table.row(child, None) for child in getattr(before, name)]
                for name, declared in kind.children.items()
            }
            order, handler = (
                kind.instance(kind.table.row(before, None), children),
                kind.handler(type(message), before.status),
            )
        else:
            order = Order(id=len(self.orders) + 1, tenant=self.shop.slug, key=reference, created_at=timezone.now())
            handler = kind.handlers[type(message)][None]
        order.shop = self.shop
        effects = order.around_handler(handler.call, message, *({} for _ in handler.needs))
        if effects and isinstance(effects[-1], Instead):
            self.handle(reference, effects[-1].message)
            return
        self.orders[reference] = order
        self.journals[reference] += [one.row for one in effects if isinstance(one, Append) and type(one.row) is Entry]
        for then in (effect for effect in effects if isinstance(effect, Then | OnBehalf)):
            if isinstance(then, OnBehalf):
                self.handle(reference, then.message)
            elif then.to is None or then.to.actor == kind.name:
                self.handle(then.to.key if then.to else reference, then.message)
