"""An order as an API client sees it. The expected figures in these tests are worked out by hand."""

from collections import Counter
from uuid import uuid4

from orders import facts
from orders.models import Order
from tests.orders.cast import SHOP

BOOK = {"sku": "BOOK", "quantity": 1, "unit_price": 10000, "tax": 700, "tax_rate": "7"}
LAMP = {"sku": "LAMP", "quantity": 1, "unit_price": 10000, "tax": 1900, "tax_rate": "19"}
SHIPPING = {"shipping": 1000, "shipping_tax": 190, "shipping_tax_rate": "19"}


def item(unit_price, quantity=1, **more):
    return {"quantity": quantity, "unit_price": unit_price, **more}


def order_body(*lines, **fields):
    return {"reference": uuid4().hex, "currency": "EUR", "email": "ada@example.com", "lines": list(lines), **fields}


class Sale:
    def __init__(self, api, *lines, **fields):
        self.api = api
        answer = api.post("orders/", order_body(*lines, **fields))
        assert answer.status_code == 201, answer.json()
        self.id = answer.json()["id"]

    def __getitem__(self, field):
        return self.api.get(f"orders/{self.id}/").json()[field]

    def figures(self, *fields):
        return tuple(self[field] for field in fields)

    def do(self, command, **body):
        answer = self.api.command(self, command, body)
        assert answer.status_code == 200, answer.json()
        return self

    def refusal(self, command, **body):
        version, answer = self["version"], self.api.command(self, command, body).json()
        assert self["version"] == version
        return answer["code"], answer["detail"]

    def pay(self):
        return self.do("pay", amount=self["due"])

    def transfer(self, amount, method="transfer"):
        return self.do("record_payment", amount=amount, method=method, reference=uuid4().hex)

    def units(self, at=0, quantity=1):
        return [{"id": self["lines"][at]["id"], "quantity": quantity}]

    def take_back(self, at=0, quantity=1, **more):
        return self.do("receive_return", lines=self.units(at, quantity), refund=True, **more)

    def edit(self, quantity, at=0, **more):
        return self.do("edit_lines", lines=[self.units(at, quantity)[0] | more])

    def hear(self, fact, *values):
        """What Stripe reports about the order's one payment there."""
        Order.ref(self["reference"], tenant=SHOP).ask(fact("stripe", [f"pi_{self.id}"], *values))
        return self

    def pay_at_stripe(self):
        return self.hear(facts.PaymentConfirmed, self["due"], "EUR")

    def refund_at_stripe(self, amount, state="succeeded", reference=None):
        return self.hear(facts.RefundReported, amount, state, reference or uuid4().hex)

    def dispute(self, *states):
        for state in states:
            self.hear(facts.DisputeReported, self["paid"], state, "dp_1")
        return self

    @property
    def holds(self):
        return [hold["kind"] for hold in self["holds"]]

    @property
    def journal(self):
        return self.api.get(f"orders/{self.id}/journal/").json()["results"]

    def entries(self, *fields):
        return [tuple(entry[field] for field in fields) for entry in self.journal]

    @property
    def tax_by_rate(self):
        tax = Counter()
        for entry in self.journal:
            tax[entry["tax_rate"]] += entry["tax"]
        return {rate: amount for rate, amount in tax.items() if amount}
