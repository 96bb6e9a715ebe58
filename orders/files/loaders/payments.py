"""Payment files. A credit is booked on the one order that it names, or else kept for staff."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from orders.files.formats import methods
from orders.files.loaders import matching, statements, unmatched
from orders.files.loaders.loader import Loader
from orders.files.loaders.matching import Match
from orders.files.loaders.statements import Credit
from orders.files.parsing.rows import Row
from orders.files.parsing.sources import Cell
from orders.files.results import Fate, Result
from orders.models import LoadedRow, Order, Payment, UnmatchedPayment
from orders.services.queries import execute_in_portions


class PaymentLoader(Loader):
    layouts = (statements.LAYOUT,)

    def group(self, cells: dict[str, Cell]) -> str:
        return statements.likeness(cells)

    @cached_property
    def _sole_currency(self) -> str:
        used = Order.objects.filter(tenant=self.shop.slug).values_list("currency", flat=True).distinct()[:2]
        return used[0] if len(used) == 1 else ""

    def apply(self, groups: list[list[Row]]) -> Iterator[Result]:
        credits: dict[str, Credit] = {}
        stated = "currency" in groups[0][0].table.columns
        currency = self.options.currency.upper() or ("" if stated else self._sole_currency)
        for read in (read for rows in groups for read in statements.credits_in(rows, currency)):
            if isinstance(read, tuple):
                row, error = read
                yield self.result(row, Fate.REFUSED if error else Fate.SKIPPED, error or "No money came in.")
            elif (first := credits.setdefault(read.payment.digest, read)) is not read:
                yield self.result(read.row, Fate.UNCHANGED, f"It repeats row {first.row.number}.")
        yield from self._drop_known(credits)
        matches = matching.match(self.shop.slug, [credit.clues for credit in credits.values()])
        matched: list[tuple[Credit, Match]] = []
        kept: list[UnmatchedPayment] = []
        for credit, orders in zip(credits.values(), matches, strict=True):
            payment = credit.payment
            if not (problem := _problem(payment, orders)):
                matched.append((credit, orders[0]))
                continue
            if payment.pk is None:
                payment.problem = problem
                kept.append(payment)
            yield self.result(credit.row, Fate.UNMATCHED, problem, amount=payment.amount, currency=payment.currency)
        UnmatchedPayment.objects.bulk_create(kept)
        yield from self._book(matched)

    def _drop_known(self, credits: dict[str, Credit]) -> Iterator[Result]:
        """What was booked or dismissed stays so. What is still open is matched again, as its order may be here now."""
        for mark, loaded in self.loaded_before(credits).items():
            yield self.result(credits.pop(mark).row, Fate.UNCHANGED, self.already(loaded.loaded_at))
        method = methods.set_up_as(self.options.method, self.shop.methods) or self.options.method
        for credit in credits.values():
            payment = credit.payment
            payment.shop, payment.method, payment.file_name = self.shop, method, self.file_name
        for kept in UnmatchedPayment.objects.select_for_update().filter(shop=self.shop, digest__in=list(credits)):
            if kept.status == UnmatchedPayment.Status.OPEN:
                credits[kept.digest].payment = kept
            else:
                row = credits.pop(kept.digest).row
                yield self.result(row, Fate.UNCHANGED, f"It has been {kept.status}.", order_id=kept.order_id)

    def _book(self, matched: list[tuple[Credit, Match]]) -> Iterator[Result]:
        # Staff or an import may have booked it under the bank's id.
        references = [credit.payment.reference for credit, _ in matched]
        stored = Payment.objects.filter(reference__gt="", reference__in=references, order__tenant=self.shop.slug)
        booked = set(stored.values_list("order_id", "reference", "amount"))
        fresh, done = [], []
        for credit, order in matched:
            if (entry := (order.id, credit.payment.reference, credit.payment.amount)) in booked:
                done.append((credit.payment, order))
                said = f"Order {order.key} has payment {credit.payment.reference} already."
                yield self.result(credit.row, Fate.UNCHANGED, said, order_id=order.id)
            else:
                booked.add(entry)
                fresh.append((credit, order))
        commands = [self.command(unmatched.booking(credit.payment), order.key) for credit, order in fresh]
        outcomes = execute_in_portions(
            [replace(one, view=_overpaid) for one in commands], [order.id for _, order in fresh]
        )
        for (credit, order), outcome in zip(fresh, outcomes, strict=True):
            payment, said = credit.payment, f"Booked on order {order.key}."
            if outcome.error is None:
                done.append((payment, order))
            if outcome.view == b"true":
                said += " That is more than was due, so a refund is waiting. If it was booked by hand before, void it."
            money = {"amount": payment.amount, "currency": payment.currency}
            result = self.outcome(credit.row, outcome, said, order_id=order.id, **money)
            result.key = order.key
            yield result
        for payment, order in done:
            if payment.pk is not None:
                unmatched.mark_assigned(payment, order.id, self.by)
        self.remember(LoadedRow(shop=self.shop, digest=payment.digest) for payment, _ in done)


def _overpaid(order: Order) -> bool:
    return bool(order.refunds) and order.refunds[-1].payment == order.payments[-1].id


def _problem(payment: UnmatchedPayment, orders: list[Match]) -> str:
    if not orders:
        return "It names no order of the shop."
    if len(orders) > 1:
        return f"It names several orders: {', '.join(order.key for order in orders[:10])}."
    if orders[0].currency != payment.currency:
        return f"It is in {payment.currency}, and order {orders[0].key} is in {orders[0].currency}."
    return ""
