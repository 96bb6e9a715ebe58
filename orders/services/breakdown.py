"""An order's figures as sums that a person can check by eye, for its page and for mail to its customer."""

from dataclasses import dataclass
from decimal import Decimal

from orders.models import Order, Refund
from orders.rules.money import journal

#: Labels with signed amounts.
Terms = list[tuple[str, int]]


@dataclass
class AtRate:
    """The lines and shipping that have one tax rate. The rate is "" where the storefront gave none."""

    rate: str
    net: int = 0
    tax: int = 0
    #: The part of the tax that credits have given back.
    credited_tax: int = 0

    @property
    def label(self) -> str:
        return f"Tax at {self.rate}%" if self.rate else "Tax"


def tax_by_rate(order: Order) -> list[AtRate]:
    """Lowest rate first. It is empty for an order that says nothing about tax."""
    parts = [(line.tax_rate, line.amount, line.tax, line.credited_tax) for line in order.lines]
    credited = order.shipping_tax if order.shipping_credited else 0
    parts.append((order.shipping_tax_rate, order.shipping_amount, order.shipping_tax, credited))
    parts += [(rate or None, 0, 0, tax) for rate, (_, tax) in (order.apportioned or {}).items()]
    sums: dict[str, AtRate] = {}
    for given, amount, tax, credited_tax in parts:
        if amount or tax or credited_tax:
            rate = journal.rate(given) or ""
            at_rate = sums.setdefault(rate, AtRate(rate))
            at_rate.net += amount - tax
            at_rate.tax += tax
            at_rate.credited_tax += credited_tax
    rates = sorted(sums.values(), key=lambda at_rate: Decimal(at_rate.rate or "Infinity"))
    return rates if any(at_rate.rate or at_rate.tax for at_rate in rates) else []


def subtotal(order: Order) -> int:
    return sum(line.quantity * line.unit_price for line in order.lines)


def terms_of_total(order: Order) -> Terms:
    """They add up to the total. Tax is among them only if the prices do not hold it already."""
    taxes = [] if order.prices_include_tax else [(at_rate.label, at_rate.tax) for at_rate in tax_by_rate(order)]
    return [
        ("Lines", subtotal(order)),
        *_nonzero([("Shipping", order.shipping), ("Discount", -order.discount), *taxes]),
    ]


def terms_of_balance(order: Order) -> Terms:
    """With the total, they add up to what is due, or with a minus to what is owed."""
    charged_back = sum(refund.amount for refund in order.refunds if refund.chargeback and refund.counts)
    carried = sum(refund.amount for refund in order.refunds if refund.status == Refund.Status.CARRIED)
    return [
        *_nonzero([("Credited", -order.credited), ("Written off", -order.written_off)]),
        ("Paid", -order.paid),
        *_nonzero(
            [
                ("Refunded", order.refunded - charged_back - carried),
                ("Charged back", charged_back),
                ("Carried over", carried),
            ]
        ),
    ]


def _nonzero(terms: Terms) -> Terms:
    return [(label, amount) for label, amount in terms if amount]
