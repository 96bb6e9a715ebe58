"""An order and its returns as an API client sees them. The expected figures in these tests are worked out by hand."""

from copy import copy

from orders.models import Order
from tests.orders.money.till import Sale


class Purchase(Sale):
    def delivered(self):
        return self.do("ship").do("deliver")

    def ask(self, at=0, quantity=1, **more):
        return self.do("request_return", lines=[self.units(at, quantity)[0] | {"reason": "Too small"}], **more)

    @property
    def last(self):
        return self["returns"][-1]

    def about_it(self, command, **body):
        return self.do(command, return_id=self.last["id"], **body)

    def arrives(self, at=0, quantity=1, damaged=0):
        return self.about_it("receive_items", lines=[self.units(at, quantity)[0] | {"damaged": damaged}])

    def back(self, at=0, quantity=1):
        return self.ask(at, quantity).about_it("approve_return").arrives(at, quantity)

    def exchanged_for(self, *items, **more):
        return self.about_it("exchange", items=list(items), **more).successor

    def replaced(self, at=0, quantity=1, **more):
        return self.do("replace", lines=self.units(at, quantity), **more).successor

    @property
    def successor(self):
        new = copy(self)
        new.id = Order.objects.get(key=self.last["replacements"][-1]).id
        return new

    @property
    def paid_out(self):
        return [one["amount"] for one in self["refunds"] if one["status"] in ("requested", "succeeded")]
