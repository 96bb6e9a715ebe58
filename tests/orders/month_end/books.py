"""A shop in Berlin, whose March 2026 is small enough to add up by hand. Its clocks went forward on the 29th."""

import csv
import io
from dataclasses import replace
from datetime import datetime

from django.core.management import call_command
from django.utils import timezone

from orders import facts, messages
from tests.orders.cast import ADDRESS, SHOP, line, place, send, units

MARCH = "--from", "2026-03-01", "--to", "2026-03-31"
AUSTRIA = replace(ADDRESS, country="AT")


def exported(*arguments):
    call_command("export_journal", "--shop", SHOP, *arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


def table(*arguments):
    return list(csv.DictReader(io.StringIO(exported(*arguments), newline="")))


def book(quantity=1):
    return line("BOOK", quantity, 10000, tax=700 * quantity, tax_rate="7")


def lamp(rate=19):
    return line("LAMP", 1, 10000, tax=100 * rate, tax_rate=f"{rate}.0")


class Books:
    def __init__(self, shop, clock):
        self.shop, self.clock = shop, clock

    def on(self, day):
        """From now on it is noon of that day."""
        noon = datetime.fromisoformat(f"{day}T12:00").replace(tzinfo=self.shop.zone)
        self.clock.advance(seconds=(noon - timezone.now() - self.clock.ahead).total_seconds())

    def trade_until_april(self):
        """Gives the orders by their references."""
        ship = messages.Ship()

        self.on("2025-12-01")  # An invoice of 214.00, of which 14.00 is paid in February and 50.00 forgiven in March.
        old = send(place(book(2), reference="old", payment_method="invoice"), messages.Accept(), ship)
        self.on("2026-02-10")
        send(old, messages.RecordPayment(1400, "transfer", "bank-1"))
        # Paid by card. In March the lamp comes back, and its refund fails.
        failed = send(place(lamp(), reference="failed"), messages.Pay(11900), ship)

        self.on("2026-03-05")  # 237.90 by card, and the book comes back.
        shipping = {"shipping": 1000, "shipping_tax": 190, "shipping_tax_rate": "19"}
        mixed = send(place(book(), lamp(), reference="mixed", **shipping), messages.Pay(23790), ship)
        # 120.00 by card from Austria, which a dispute takes back.
        disputed = place(lamp(20), reference="disputed", shipping_address=AUSTRIA)
        send(disputed, messages.Pay(12000, "stripe", "pi_1"), ship)
        yen = place(line("TEA", 3, 500), reference="yen", currency="JPY", shipping_address=None)
        send(yen, messages.RecordPayment(1000, "transfer", "bank-2"))

        self.on("2026-03-20")
        send(mixed, messages.ReceiveReturn(lines=units(mixed, 1), refund=True))
        send(failed, messages.ReceiveReturn(refund=True))
        send(failed, messages.FailRefund(failed.refunds[0].id, "The account is closed."))
        send(disputed, facts.DisputeReported("stripe", ["pi_1"], 12000, "lost", "dp_1"))
        send(old, messages.WriteOff("Hard times", 5000, bad_debt=True))
        unconfirmed = place(book(), reference="unconfirmed")

        self.on("2026-04-02")
        return {order.key: order for order in (old, failed, mixed, disputed, yen, unconfirmed)}
