"""Decides what a statement's credit is evidence of. It never books more than is due, so it starts no refund."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime

from django.db.models import Exists, OuterRef

from orders import money
from orders.files.loaders import unmatched
from orders.files.loaders.matching import Match
from orders.files.loaders.statements import SHORTEST_TELLING_ID, Credit
from orders.models import IncomingMessage, LoadedStatement, Order, Payment, PaymentAttempt, Share, StatementCredit

NO_ORDER = "It names no order of the shop."


@dataclass(frozen=True)
class Conclusion:
    """With an order it is booked there, with a payment it is that one, and with a problem it waits for staff."""

    order: Order | None = None
    payment: Payment | None = None
    problem: str = ""


def find_by_id(tenant: str, credits: list[Credit]) -> dict[str, list[int]]:
    """The orders that have a payment under each id. A provider's other id for a payment is added to its credit."""
    providers_own = {id: credit for credit in credits if credit.payment.method == "card" for id in credit.ids}
    reports = IncomingMessage.objects.filter(shop=tenant, alias__gt="", alias__in=list(providers_own))
    for alias, subject in reports.values_list("alias", "subject").distinct():
        providers_own[alias].ids.append(subject)
    ids = [id for credit in credits for id in credit.ids if len(id) >= SHORTEST_TELLING_ID]
    found: dict[str, list[int]] = defaultdict(list)
    payments = Payment.objects.filter(reference__gt="", reference__in=ids, order__tenant=tenant)
    for reference, order_id in payments.values_list("reference", "order_id"):
        found[reference].append(order_id)
    return found


class Books:
    """Some orders, locked, with their payments and how much of each a statement accounts for."""

    def __init__(self, statement: LoadedStatement, order_ids: Iterable[int]) -> None:
        self.orders = {order.id: order for order in unmatched.locked(order_ids)}
        self.payments: dict[int, list[Payment]] = defaultdict(list)
        for payment in Payment.objects.filter(order__in=list(self.orders)).order_by("id"):
            self.payments[payment.order_id].append(payment)
        attempts = PaymentAttempt.objects.filter(order__in=list(self.orders))
        self._at_a_provider = set(attempts.values_list("order_id", flat=True))
        self._zone = statement.shop.zone
        self._accounted: set[int | None] = set()
        #: Each credit that another statement has put on one of these orders.
        self._from_elsewhere: set[tuple[int, int, date]] = set()
        here = StatementCredit.objects.filter(statement=statement, credit=OuterRef("credit"))
        shares = Share.objects.filter(order__in=list(self.orders), undone_at=None).annotate(here=Exists(here))
        columns = "payment", "order", "credit__amount", "credit__received_at", "here"
        for payment_id, order_id, amount, at, is_here in shares.values_list(*columns):
            self._accounted.add(payment_id)
            if not is_here:
                self._from_elsewhere.add((order_id, amount, self._day(at)))

    def _day(self, at: datetime) -> date:
        return at.astimezone(self._zone).date()

    def weigh(self, credit: Credit, named: dict[Match, bool], holders: set[int]) -> Conclusion:
        """`holders` are the orders that have a payment under one of its ids."""
        if verdict := self._known_by_id(credit, named, holders):
            return verdict
        if credit.doubt:
            return Conclusion(problem=credit.doubt)
        if not named:
            return Conclusion(problem=NO_ORDER)
        payment, orders = credit.payment, [self.orders[match.id] for match in named]
        announced = [self.orders[match.id] for match, sure in named.items() if sure]
        exact = [order for order in orders if (order.due, order.currency) == (payment.amount, payment.currency)]
        meant = announced or exact or orders
        # Unless the amount settles it, a second order that awaits money may be meant as well.
        if len(meant) > 1 or (meant[0] not in exact and any(order.due for order in orders if order != meant[0])):
            return Conclusion(problem=f"It names several orders: {', '.join(order.key for order in orders[:10])}.")
        problem = self._against(credit, meant[0], bool(announced))
        return Conclusion(problem=problem) if problem else Conclusion(meant[0])

    def _known_by_id(self, credit: Credit, named: dict[Match, bool], holders: set[int]) -> Conclusion | None:
        """Staff, a provider or an import may have booked it under its own id."""
        own = {match.id for match in named}
        found = [
            payment
            for order_id in sorted(own | holders, key=lambda id: (id not in own, id))
            for payment in self.payments[order_id]
            if payment.reference in credit.ids and payment.method != "carried"
        ]
        # One payout's id may stand on several rows, each for its own order.
        found = [payment for payment in found if payment.id not in self._accounted]
        for payment in sorted(found, key=lambda payment: payment.voided):
            order = self.orders[payment.order_id]
            has = f"Order {order.key} has a payment {payment.reference} of {money.show(payment.amount, order.currency)}"
            same = (payment.amount, order.currency) == (credit.payment.amount, credit.payment.currency)
            if payment.voided:
                return Conclusion(problem=f"{has}, which has been voided.")
            # A provider's own word on which order it was for outweighs a number in the text.
            if same and (order.id in own or payment.provider or not any(named.values())):
                return Conclusion(order, payment)
            return Conclusion(problem=f"{has}, which may be this one.")
        return None

    def _against(self, credit: Credit, order: Order, announced: bool) -> str:
        payment = credit.payment
        if order.currency != payment.currency:
            return f"It is in {payment.currency}, and order {order.key} is in {order.currency}."
        for other in self.payments[order.id]:
            unaccounted = other.id not in self._accounted and not other.voided and other.method != "carried"
            if (
                unaccounted
                and other.amount == payment.amount
                and (not other.provider or other.method == payment.method)
            ):
                return f"Order {order.key} has a payment of this amount already, which may be this one."
        if (order.id, payment.amount, self._day(payment.received_at)) in self._from_elsewhere:
            return f"Another file has paid order {order.key} this amount on the same day, which may be this payment."
        if payment.method == "card" and order.id in self._at_a_provider:
            # Its report may come later, and under another id than the file's.
            return f"Order {order.key} has a checkout with a provider, which reports its payments itself."
        due = money.show(order.due, order.currency) if order.due else "nothing"
        if not announced and payment.amount != order.due:
            return f"{order.key} in its text may mean something else, since that order has {due} due."
        return f"It is more than is due on order {order.key}, which is {due}." if payment.amount > order.due else ""
