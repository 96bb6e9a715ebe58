"""Puts a batch of stored credits on the orders that the evidence points to."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec

from actors import Outcome, StaleVersion
from orders import money
from orders.files.loaders import evidence, matching, unmatched
from orders.files.loaders.loader import Loader
from orders.files.loaders.matching import Match
from orders.files.loaders.statements import Credit
from orders.files.results import Fate, Result
from orders.models import LoadedStatement, Order, Payment, Share, UnmatchedPayment
from orders.services.queries import execute_in_portions
from orders.status import UNPAID


class _Case(NamedTuple):
    credit: Credit
    named: dict[Match, bool]
    #: The orders that have a payment under one of its ids.
    holders: set[int]
    retried: bool = False

    @property
    def order_ids(self) -> set[int]:
        return {match.id for match in self.named} | self.holders


class _After(NamedTuple):
    payment: int
    due: int
    has_email: bool


def _after(order: Order) -> _After:
    return _After(order.payments[-1].id, order.due, bool(order.customer.email))


@dataclass
class Booker:
    loader: Loader
    #: A dry run rolls each batch back, so it has to remember what the earlier ones would have paid.
    _tried: Counter[int] = field(default_factory=Counter)

    def book(self, statement: LoadedStatement, credits: list[Credit]) -> list[Result]:
        tenant = self.loader.shop.slug
        by_id = evidence.find_by_id(tenant, credits)
        cases = [
            _Case(credit, named, {order for id in credit.ids for order in by_id.get(id, ())})
            for credit, named in zip(credits, matching.match(tenant, [one.clues for one in credits]), strict=True)
        ]
        self._shares: list[Share] = []
        self._paid: Counter[int] = Counter()
        results: list[Result] = []
        while cases:
            later: list[_Case] = []
            results += self._round(statement, cases, later)
            Share.objects.bulk_create(self._shares)
            booked = UnmatchedPayment.objects.filter(id__in=[share.credit_id for share in self._shares])
            booked.update(status=UnmatchedPayment.Status.ASSIGNED)
            cases, self._shares = later, []
        if self.loader.dry_run:
            self._tried += self._paid
        return results

    def _round(self, statement: LoadedStatement, cases: list[_Case], later: list[_Case]) -> Iterator[Result]:
        """At most one credit for each order, so that the next is weighed against what that one has left due."""
        books = evidence.Books(statement, {id for case in cases for id in case.order_ids})
        for order in books.orders.values():
            order.balance -= self._tried[order.id]
        busy: set[int] = set()
        fresh: list[tuple[_Case, Order]] = []
        for case in cases:
            if busy & case.order_ids:
                later.append(case)
                continue
            verdict = books.weigh(case.credit, case.named, case.holders)
            if verdict.order is None:
                yield self._leave(case.credit, verdict.problem)
                continue
            busy.add(verdict.order.id)
            if verdict.payment:
                yield self._recognise(case.credit, verdict.order, verdict.payment)
            else:
                fresh.append((case, verdict.order))
        commands = []
        for case, order in fresh:
            payment, taken = case.credit.payment, {one.reference for one in books.payments[order.id]}
            command = self.loader.command(unmatched.booking(payment, payment.amount, taken), order.key)
            # A deadline or a queued message goes ahead of the command, and might leave less due than was weighed.
            commands.append(replace(command, version=order.version, view=_after))
        outcomes = execute_in_portions(commands, [order.id for _, order in fresh])
        thanks = not self.loader.shop.mail_settings.filter(kind="paid", enabled=False).exists() if fresh else False
        for (case, order), outcome in zip(fresh, outcomes, strict=True):
            if isinstance(outcome.error, StaleVersion) and not case.retried:
                later.append(case._replace(retried=True))
            elif outcome.error:
                result = self.loader.outcome(case.credit.row, outcome)
                yield self._leave(case.credit, f"Order {order.key} did not take it. {result.message}")
            else:
                yield self._booked(case.credit, order, outcome, thanks)

    def _result(self, credit: Credit, fate: Fate, message: str, order: Order | None = None) -> Result:
        result = self.loader.result(credit.row, fate, message)
        if fate != Fate.UNCHANGED:
            result.amount, result.currency = credit.payment.amount, credit.payment.currency
        if order:
            result.key, result.order_id = order.key, order.id
        return result

    def _leave(self, credit: Credit, problem: str) -> Result:
        credit.payment.problem = problem
        return self._result(credit, Fate.UNMATCHED, problem)

    def _share(self, credit: Credit, kind: str, order: Order, payment_id: int) -> None:
        payment = credit.payment
        share = Share(credit=payment, kind=kind, amount=payment.amount, by=self.loader.by)
        share.order_id, share.payment_id = order.id, payment_id
        self._shares.append(share)

    def _recognise(self, credit: Credit, order: Order, payment: Payment) -> Result:
        self._share(credit, Share.Kind.RECORDED, order, payment.id)
        return self._result(
            credit, Fate.UNCHANGED, f"Order {order.key} has payment {payment.reference} already.", order
        )

    def _booked(self, credit: Credit, order: Order, outcome: Outcome, thanks: bool) -> Result:
        after = msgspec.json.decode(outcome.view, type=_After)
        self._share(credit, Share.Kind.BOOKED, order, after.payment)
        self._paid[order.id] += credit.payment.amount
        due = max(after.due - self._tried[order.id], 0)
        left = f" {money.show(due, order.currency)} is left due." if due else ""
        result = self._result(credit, Fate.DONE, f"Booked on order {order.key}.{left}", order)
        result.due, result.doubtful = due, bool(due)
        if thanks and after.has_email and not due and order.status in UNPAID:
            result.mails = ("paid",)
        return result
