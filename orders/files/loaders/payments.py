"""Payment files. Every credit is stored, and booked if the evidence is enough. The others wait for staff."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import cast

from orders.files.formats import methods
from orders.files.formats.statements import opening
from orders.files.formats.statements.layouts import LAYOUTS, StatementLayout
from orders.files.loaders import statements
from orders.files.loaders.booking import Booker
from orders.files.loaders.evidence import NO_ORDER
from orders.files.loaders.loader import Loader, digest
from orders.files.loaders.statements import Credit, NoCredit
from orders.files.parsing.cells import simplified
from orders.files.parsing.layout import Table
from orders.files.parsing.reader import Reader
from orders.files.parsing.rows import Row
from orders.files.parsing.sources import Cell, Source, grids, seekable
from orders.files.results import Fate, FileError, Options, Result, RowError
from orders.models import LoadedStatement, Order, Share, Shop, StatementCredit, UnmatchedPayment

Status = UnmatchedPayment.Status


class PaymentLoader(Loader):
    layouts = LAYOUTS
    most_together = 20_000

    @contextmanager
    def table_in(self, source: Source) -> Iterator[Table]:
        with ExitStack() as stack:
            stream = seekable(source, stack)
            self._table = opening.table_of(stream, stack.enter_context(grids(stream, self.options)), self.options)
            self._layout = cast(StatementLayout, self._table.layout)
            yield self._table

    def group(self, cells: dict[str, Cell]) -> str:
        return statements.likeness(cells, self._layout)

    @cached_property
    def _currency(self) -> str:
        """Of the rows that name none."""
        if self.options.currency or "currency" in self._table.columns:
            return self.options.currency.upper()
        used = Order.objects.filter(tenant=self.shop.slug).values_list("currency", flat=True).distinct()[:2]
        return used[0] if len(used) == 1 else ""

    @cached_property
    def _method(self) -> str:
        method = (self.options.method == Options.method and self._layout.method) or self.options.method
        return methods.set_up_as(method, self.shop.methods) or method

    def prepare(self, reader: Reader) -> None:
        """Adds the file up, for the audit, and notes the refunds and reversals, which may stand anywhere in it."""
        self._booker, self._totals, fingerprint = Booker(self), Counter[str](), 0
        self._reversals: dict[str, int] = {}
        for rows, count in reader.groups(self.most_together):
            if count > len(rows):
                raise FileError(f"More than {len(rows):,} rows say the same as row {rows[0].number}. Split the file.")
            for one in statements.read(rows, self._currency):
                if isinstance(one, NoCredit):
                    self._reversals |= dict.fromkeys(one.traces, one.row.number)
                elif not (one.unsettled or one.repeats):
                    self._totals[one.payment.currency] += one.payment.amount
                    fingerprint += int(one.payment.digest, 16)
        self._digest = digest(str(fingerprint))

    def finish(self) -> None:
        LoadedStatement.objects.filter(shop=self.shop, digest=self._digest).update(whole=True)

    def apply(self, groups: list[list[Row]]) -> Iterator[Result]:
        credits: list[Credit] = []
        unsettled: list[Credit] = []
        for one in (one for rows in groups for one in statements.read(rows, self._currency)):
            if isinstance(one, NoCredit):
                fate = Fate.REFUSED if isinstance(one.why, RowError) else Fate.SKIPPED
                yield self.result(one.row, fate, one.why, doubtful=bool(one.traces))
            elif one.repeats:
                yield self.result(one.row, Fate.UNCHANGED, f"It repeats row {one.repeats}.")
            else:
                (unsettled if one.unsettled else credits).append(one)
        # The shop's other files, and its staff, wait until this batch has ended.
        Shop.objects.select_for_update(no_key=True).get(pk=self.shop.pk)
        yield from self._pass_over(unsettled)
        for start in range(0, len(credits), self.batch_rows):
            yield from self._take_in(credits[start : start + self.batch_rows])

    def _stored(self, digests: list[str]) -> dict[str, UnmatchedPayment]:
        stored = UnmatchedPayment.objects.filter(shop=self.shop, digest__in=digests)
        return {payment.digest: payment for payment in stored}

    def _pass_over(self, unsettled: list[Credit]) -> Iterator[Result]:
        """A payment may have been refunded or have failed since an earlier file showed it."""
        stored = self._stored([one.payment.digest for one in unsettled if one.payment.digest])
        for credit in unsettled:
            result = self.result(credit.row, Fate.SKIPPED, credit.unsettled)
            if payment := stored.get(credit.payment.digest):
                if payment.status == Status.OPEN:
                    payment.problem = f"Another file says that the shop does not have this money. {credit.unsettled}"
                    payment.save(update_fields=["problem"])
                booked = payment.shares.filter(kind=Share.Kind.BOOKED, undone_at=None, order__refunded=0).first()
                if booked and booked.order:
                    result.doubtful, result.order_id = True, booked.order_id
                    result.message += f" An earlier file booked it on order {booked.order.key}, which still counts it."
            yield result

    def _take_in(self, credits: list[Credit]) -> Iterator[Result]:
        about = {"name": self.file_name, "format": self._layout.name, "totals": self._totals, "by": self.by}
        statement, _ = LoadedStatement.objects.get_or_create(shop=self.shop, digest=self._digest, defaults=about)
        self._store(credits)
        listed = [StatementCredit(statement=statement, credit=one.payment) for one in credits]
        StatementCredit.objects.bulk_create(listed, ignore_conflicts=True)
        # What has been dealt with stays so, even if that was undone. The rest is matched, as its order may be here now.
        shares = Share.objects.filter(credit__in=[one.payment.id for one in credits]).order_by("id")
        latest = {share.credit_id: share for share in shares}
        untouched, foreign = [], []
        for credit in credits:
            payment = credit.payment
            if share := latest.get(payment.id):
                waits = payment.status == Status.OPEN
                said = "It was loaded before, and waits for staff." if waits else f"It has been {payment.status}."
                yield self.result(
                    credit.row, Fate.UNCHANGED, said, order_id=None if share.undone_at else share.order_id
                )
            elif credit.foreign:
                foreign.append(credit)
                yield self.result(credit.row, Fate.SKIPPED, credit.foreign)
            else:
                if row := next((self._reversals[trace] for trace in credit.traces if trace in self._reversals), 0):
                    credit.doubt = f"Row {row} may take some or all of it back."
                elif payment.problem not in ("", NO_ORDER):
                    credit.doubt = credit.doubt or payment.problem  # An earlier file may have known more than this one.
                untouched.append(credit)
        self._dismiss(foreign)
        before = {one.payment.id: one.payment.problem for one in untouched}
        yield from self._booker.book(statement, untouched)
        changed = [one.payment for one in untouched if one.payment.problem != before[one.payment.id]]
        # As an upsert, since `bulk_update` builds a CASE with a branch for each row.
        UnmatchedPayment.objects.bulk_create(
            changed, update_conflicts=True, unique_fields=["id"], update_fields=["problem"]
        )

    def _store(self, credits: list[Credit]) -> None:
        """Gives each credit its stored row. One that is there stays as it is, so an erased payer does not return."""
        stored = self._stored([key for one in credits for key in (one.payment.digest, one.plain_digest)])
        own = {one.payment.digest for one in credits}
        fresh = []
        for credit in credits:
            payment = credit.payment
            older = None if credit.plain_digest in own else stored.get(credit.plain_digest)
            if payment.digest in stored:
                credit.payment = stored[payment.digest]
            elif older and simplified(older.payer) in ("", simplified(payment.payer)):
                older.digest, credit.payment = payment.digest, older
                older.save(update_fields=["digest"])
            else:
                payment.shop, payment.method, payment.file_name = self.shop, self._method, self.file_name
                fresh.append(payment)
        UnmatchedPayment.objects.bulk_create(fresh)

    def _dismiss(self, credits: list[Credit]) -> None:
        Share.objects.bulk_create(
            Share(
                credit=one.payment, kind=Share.Kind.DISMISSED, amount=one.payment.amount, note=one.foreign, by=self.by
            )
            for one in credits
        )
        UnmatchedPayment.objects.filter(id__in=[one.payment.id for one in credits]).update(status=Status.DISMISSED)
