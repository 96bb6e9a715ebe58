"""What happens to each order of the trial, and how it must end. A story yields every step that may need repeating."""

import random
from datetime import timedelta

import requests
from django.db import connection
from django.utils import timezone

from orders.models import Order, Refund

#: For each story, the state that it ends in and the lines whose price the shop keeps.
ENDS = {
    "delivered": ("DELIVERED", "book lamp"),
    "second_try": ("DELIVERED", "book lamp"),
    "charged": ("DELIVERED", "book lamp"),
    "linked": ("DELIVERED", "book lamp"),
    "delayed": ("DELIVERED", "book lamp"),
    "paid_twice": ("DELIVERED", "book lamp"),
    "part_refunded": ("DELIVERED", "lamp"),
    "dashboard": ("DELIVERED", "book"),
    "lost_parcel": ("SHIPPED", "book lamp"),
    "sent_back": ("SHIPPED", "book lamp"),
    "disputed": ("PAID", ""),
    "cancelled": ("CANCELLED", ""),
    "paid_late": ("CANCELLED", ""),
    "declined": ("CANCELLED", ""),
    "abandoned": ("CANCELLED", ""),
    "refund_fails": ("CANCELLED", "book lamp"),
}
#: Likewise for the orders that are staged around the restore and the outage.
STAGED_ENDS = {
    "heir_to_a_lost_id": ("CANCELLED", ""),
    "paid_in_outage": ("PAID", "book lamp"),
    "own_checkout_in_outage": ("PAID", "book lamp"),
    "debit_in_outage": ("PAID", "book lamp"),
    "unpaid_in_outage": ("CANCELLED", ""),
}
_PARCEL_NUMBERS = {"lost_parcel": "EZ6", "sent_back": "EZ5"}


def basket(number):
    """A discounted book at 7% and a lamp at 19%, with tax included or on top. Gives the body, and each line's price."""
    dice, included = random.Random(number), number % 3 == 0
    lines, prices = [], {}
    for sku, rate, discount in ("book", 7, dice.randint(1, 99)), ("lamp", 19, 0):
        quantity, unit_price = dice.randint(1, 3), dice.randint(200, 20_000)
        amount = quantity * unit_price - discount
        tax = round(amount * rate / (100 + rate * included))
        prices[sku] = amount if included else amount + tax
        line = {"sku": sku, "quantity": quantity, "unit_price": unit_price, "discount": discount}
        lines.append(line | {"tax": tax, "tax_rate": str(rate)})
    return {"currency": "EUR", "prices_include_tax": included, "lines": lines, "total": sum(prices.values())}, prices


def right_end(reference):
    name, _, number = reference.partition("-")
    status, kept = (ENDS | STAGED_ENDS)[name]
    return status, sum(basket(int(number))[1][sku] for sku in kept.split())


class Stories:
    def __init__(self, world, web, key):
        self.stripe, self.world, self.web, self.key = world.stripe, world, web, key

    def call(self, path, body, key):
        """As a client should, it repeats under one key whatever may be repeated."""
        headers = {"Authorization": f"Bearer {self.key}", "Idempotency-Key": key}
        answer = requests.post(f"{self.web}/api/v1/orders/{path}", json=body, headers=headers, timeout=60)
        assert answer.ok or "Retry-After" in answer.headers, answer.text
        return answer.ok and answer.json()

    def place(self, number, name):
        body = basket(number)[0] | {"reference": f"{name}-{number}"}
        return lambda: self.call("", body, body["reference"])

    def do(self, order, command, **body):
        return lambda: self.call(f"{order['id']}/{command}/", body, f"{order['reference']}-{command}")

    def checkout(self, order, **request):
        """Asks for the money and follows the link. Adds the `payment_url` and the `session` to the order."""
        order |= yield self.do(order, "request_payment", **request)

        def session():
            answer = requests.get(order["payment_url"], allow_redirects=False, timeout=60)
            return answer.status_code == 303 and answer.headers["Location"].rpartition("/")[2]

        order["session"] = yield session

    def own_checkout(self, order):
        return self.world.own_checkout(order["total"], **order["payment_metadata"])["id"]

    def waiting(self, number, name, window):
        """Ends with the order, at its open checkout."""
        order = yield self.place(number, name)
        deadline = timezone.now() + self.world.clock.ahead + timedelta(**window)
        yield from self.checkout(order, deadline_at=deadline.isoformat())
        return order

    def whole(self, number, name):
        stripe, order = self.stripe, (yield self.place(number, name))
        book, lamp = ([{"id": line["id"], "quantity": line["quantity"]}] for line in order["lines"])
        booked = Order.objects.filter(id=order["id"], status="PAID").exists

        if name == "charged":
            yield self.do(order, "charge", customer=f"cus_{number}", payment_method="pm_card_visa")
        elif name == "linked":
            payment = self.world.own_checkout(order["total"])["id"]
            yield self.do(order, "pay", amount=order["total"], provider="stripe", payment_id=payment)
        else:
            yield from self.checkout(order)
            if name == "abandoned":
                return
            if name == "second_try":
                stripe.pay(order["session"], "declined")
            by_debit = name in ("delayed", "declined", "paid_late")
            payment = stripe.pay(order["session"], "delayed" if by_debit else "paid")["id"]
            if name == "paid_late":
                yield self.do(order, "cancel", reason="Too slow")
            if by_debit:
                stripe.settle(payment, paid=name != "declined")
            if name in ("declined", "paid_late"):
                return
        yield booked
        if name == "disputed":
            stripe.close_dispute(stripe.dispute(payment)["id"], "lost")
            return
        if name in ("cancelled", "refund_fails"):
            yield self.do(order, "cancel", reason="Unwanted")
            if name == "refund_fails":
                stripe.move_refund((yield lambda: stripe.of(payment, "refund"))[0]["id"], "failed")
            return
        if name == "paid_twice":
            self.own_checkout(order)
        if name == "dashboard":
            stripe.refund_in_dashboard(payment, basket(number)[1]["lamp"])
            refund = yield Refund.objects.filter(order=order["id"]).first
            yield self.do(order, "explain_refund", refund=refund.id, purpose="goods", lines=lamp)
        yield self.do(order, "ship", carrier="UPS", tracking_number=f"{_PARCEL_NUMBERS.get(name, 'EZ4')}{number}")
        if name == "part_refunded":
            yield self.do(order, "refund", reason="Broken", lines=book)


class Life:
    def __init__(self, story):
        self.story, self.step, self.result = story, next(story), None

    def go_on(self):
        """As far as it can now. False once it has ended."""
        try:
            while result := self.step():
                self.step = self.story.send(result)
        except StopIteration as end:
            self.result = end.value
            return False
        finally:
            connection.close()
        return True
