"""Reads the rows of a payment file as credits, and tells each payment from every other."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import cast

from django.utils import timezone

from orders import money
from orders.files.formats.statements import words
from orders.files.formats.statements.entries import APART, joined
from orders.files.formats.statements.layouts import StatementLayout
from orders.files.loaders.loader import digest
from orders.files.loaders.matching import Clues
from orders.files.parsing import dates, numbers
from orders.files.parsing.cells import plain, simplified
from orders.files.parsing.rows import KEY, SHORT, Row, currency_code, quoted
from orders.files.parsing.sources import Cell
from orders.files.results import RowError
from orders.models import UnmatchedPayment
from orders.text import fold, tidy

#: A shorter id may be a row's number, which every file has again.
SHORTEST_TELLING_ID = 8
_LONGEST_TEXT = 2000
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass
class Credit:
    row: Row
    payment: UnmatchedPayment
    clues: Clues
    #: Each reference that an order may have this money under.
    ids: list[str]
    #: Why the money has not come or has gone again. Such a row matters only if it was stored when it looked better.
    unsettled: str = ""
    #: Why it is surely no customer's payment.
    foreign: str = ""
    #: Why it must not be booked without staff.
    doubt: str = ""
    #: Its digest without the payer and further texts, which is how release 0.1.0 knew it.
    plain_digest: str = ""
    #: The row of the same file that says the same.
    repeats: int = 0
    #: What a refund or reversal of it would have in common with it.
    traces: set[str] = field(default_factory=set)


@dataclass
class NoCredit:
    row: Row
    why: str | RowError
    #: If it is a refund or reversal, the traces of the payment that it takes back.
    traces: set[str] = field(default_factory=set)


def _layout(row: Row) -> StatementLayout:
    return cast(StatementLayout, row.table.layout)


def _id(cells: dict[str, Cell], name: str = "transaction_id") -> str:
    id = tidy(str(cells.get(name, "")))
    return "" if simplified(id) in words.NO_ID else id


def _wording(cells: dict[str, Cell]) -> str:
    return simplified("".join(str(cells.get(field, "")) for field in ("reference", "tracking_number", "purpose")))


def _line(row: Row, *fields: str) -> str:
    """The first that is filled. Money is never refused for what its payer typed, so text is only cleaned."""
    text = str(next((row.cells[name] for name in fields if name in row.cells), ""))[:_LONGEST_TEXT]
    return " ".join(tidy(_CONTROL.sub(" ", text)).split())


def likeness(cells: dict[str, Cell], layout: StatementLayout) -> str:
    """Rows that could be taken for one payment have this in common."""
    figures = re.sub(r"\D", "", plain(cells.get("amount", ""))).strip("0")
    return f"{_known_by(cells, layout)}\n{figures}"


def _known_by(cells: dict[str, Cell], layout: StatementLayout) -> str:
    return (layout.ids != "loose" and _id(cells)) or f"\n{_wording(cells)}"


def read(rows: list[Row], default_currency: str) -> Iterator[Credit | NoCredit]:
    """Of rows that are alike.

    A payment is known by the bank's id, or else by its payer and text, along with its day and amount. Two such
    rows in one file are two payments, unless they have the bank's id and say the same.
    """
    seen: Counter[str] = Counter()
    firsts: dict[tuple[str, ...], Credit] = {}
    for row in rows:
        try:
            credit = _read(row, default_currency)
        except RowError as error:
            credit = NoCredit(row, error)
        if isinstance(credit, NoCredit):
            yield credit
            continue
        payment, layout = credit.payment, _layout(row)
        id = "" if layout.ids == "loose" else payment.reference
        dated = "date" in row.cells and not (id and layout.ids == "unique")
        day = payment.received_at.astimezone(row.notation.zone).date() if dated else None
        rough = digest(_known_by(row.cells, layout), day, payment.amount, payment.currency)
        said = simplified(payment.payer), re.sub(r"[\W_]", "", fold(payment.purpose))
        exact = rough if len(id) >= SHORTEST_TELLING_ID else digest(rough, said)
        if credit.unsettled:
            # It takes no turn from an equal row that did settle. Only by an id is it known for a stored one.
            payment.digest = digest("payment", exact, 1) if id else ""
        elif id and (first := firsts.setdefault((rough, *said), credit)) is not credit:
            credit.repeats = first.row.number
        else:
            seen.update({rough, exact})
            payment.digest = digest("payment", exact, seen[exact])
            credit.plain_digest = digest("payment", rough, seen[rough])
            payment.reference = _id(row.cells, "other_id") or payment.reference or f"file-{payment.digest[:16]}"
            credit.ids = credit.ids or [payment.reference, f"file-{credit.plain_digest[:16]}"]
        yield credit


def _read(row: Row, default_currency: str) -> Credit | NoCredit:
    row.check()
    payer, reference = _line(row, "payer", "email"), _line(row, "reference")
    text = joined([_line(row, "invoice"), _line(row, "text", "purpose")])
    # A row that has both a payer and a text is somebody's payment, whatever they are called or wrote.
    labels = [] if payer and (text or reference) else [payer, reference, *text.split(APART)]
    if any(words.BALANCE.fullmatch(simplified(one)) for one in (_line(row, "date"), _line(row, "type"), *labels)):
        return NoCredit(row, "It is a balance or a sum.")
    if _is_debit(row):
        traces = _taken_back(row, payer, text)
        return NoCredit(row, "It is a reversal, and changes no order." if traces else "No money came in.", traces)
    unsettled = _unsettled(row)
    if simplified(_line(row, "date")) in words.UNSETTLED or (unsettled and "amount" not in row.cells):
        return NoCredit(row, unsettled or f"It is {_line(row, 'date').lower()}.")
    row.check("amount")
    # A provider shows what it converted a payment to, beside what the customer paid.
    converted = "paid_amount" in row.cells and "paid_currency" in row.cells
    currency = row.text("paid_currency", currency_code) if converted else _currency(row, default_currency)
    if (amount := row.money("paid_amount" if converted else "amount", currency, signed=True) or 0) <= 0:
        return NoCredit(row, "No money came in.")
    if row.money("debit", currency, signed=True):
        raise row.wrong("debit", "The row is a credit as well.")
    refunded = abs(row.money("refunded", currency, signed=True) or 0)
    received_at, parcel = _time(row), row.text("tracking_number", SHORT)
    payment = UnmatchedPayment(
        amount=amount,
        currency=currency,
        reference=tidy(row.text("transaction_id", KEY)) if _id(row.cells) else "",
        received_at=received_at,
        payer=payer,
        purpose=joined([reference, parcel, text]),
        row=row.number,
    )
    ids = [id for id in (payment.reference, _id(row.cells, "other_id")) if id]
    credit = Credit(row, payment, Clues(reference, text, parcel, received_at.year, _line(row, "token")), ids)
    credit.unsettled = "It has been refunded." if refunded >= amount else unsettled
    credit.foreign, credit.doubt = _foreign(row), _doubt(row, payer, text)
    if refunded:
        credit.doubt = f"{money.show(refunded, currency)} of it has been refunded."
    credit.traces = {*ids, f"{_figure(row)} {simplified(payer)}", f"{_figure(row)} ", simplified(text)} - {""}
    return credit


def _figure(row: Row) -> str:
    written = row.read("amount", numbers.written) if "amount" in row.cells else row.read("debit", numbers.written)
    if written is None:
        return ""
    return f"{abs(written.readings.get(row.notation.decimal) or max(written.readings.values())).normalize():f}"


def _is_debit(row: Row) -> bool:
    mark = _line(row, "direction")
    direction = {"-": "debit", "\u2212": "debit", "+": "credit"}.get(mark) or simplified(mark)
    # PayPal lists invoices and authorisations as a memo, which moves no money.
    if direction in words.DEBITS or direction == "memo" or simplified(_line(row, "type")) in words.DEBITS:
        return True
    if (memos := _layout(row).memos) and memos.search(fold(_line(row, "type"))):
        return True
    if mark and direction not in words.CREDITS:
        raise row.wrong("direction", "It must be credit or debit.")
    if (written := row.read("amount", numbers.written)) is None:
        return "debit" in row.cells
    return min(written.readings.values()) <= 0


def _taken_back(row: Row, payer: str, text: str) -> set[str]:
    """A provider names the payment. Of a bank's reversal only the amount is known, and perhaps the payer."""
    if _id(row.cells, "related") and _layout(row).ids != "unique":
        return {_id(row.cells, "related")}
    if not words.REVERSAL.search(fold(f"{_line(row, 'type')} {text}")):
        return set()
    if _layout(row).ids != "unique":
        return {f"{_figure(row)} {simplified(payer)}"}
    # Where Stripe gives a refund's own id and not its charge's, only the quoted description ties the two.
    found = re.fullmatch(r"REFUND FOR \w+ \((.+)\)", text)
    quote = simplified(found[1]) if found and not _id(row.cells).startswith(("ch_", "py_")) else ""
    ties = {_id(row.cells, "other_id"), _id(row.cells, "related"), quote} - {""}
    if not ties and _id(row.cells).startswith("txn_"):
        # The report was exported without its charges' ids, so any charge of this amount may be meant.
        return {f"{_figure(row)} "}
    return {_id(row.cells), *ties, *re.findall(r"\b(?:ch|py)_\w+", text)} - {""}


def _says(row: Row, name: str) -> str:
    return f"Its {row.table.heading(name)} is {quoted(row.cells[name])}."


def _unsettled(row: Row) -> str:
    said = {name: simplified(row.cells.get(name, "")) for name in ("status", "type", "captured", "mode", "dispute")}
    for name, bad in {
        "status": words.UNSETTLED,
        "type": words.UNSETTLED - {"refund", "reversal", "storno"},  # As a type, these say why money did come.
        "captured": words.NO,
        "mode": {"test"},
        "dispute": {"lost"},
    }.items():
        if said[name] in bad:
            return _says(row, name)
    if said["status"] and said["status"] not in words.SETTLED | words.PARTLY_UNDONE:
        raise row.wrong("status", "It does not say whether the money has come. If it has, change it to Completed.")
    return ""


def _foreign(row: Row) -> str:
    others = _layout(row).others
    is_other = others and others.search(fold(_line(row, "type")).replace("_", " "))
    return f"{_says(row, 'type')} That is no customer's payment." if is_other else ""


def _doubt(row: Row, payer: str, text: str) -> str:
    kind, layout = fold(_line(row, "type")).replace("_", " "), _layout(row)
    if simplified(row.cells.get("status", "")) in words.PARTLY_UNDONE:
        return _says(row, "status")
    dispute, disputed = simplified(row.cells.get("dispute", "")), row.read("disputed", numbers.written)
    if dispute not in ("won", "warningclosed") and (dispute or (disputed and any(disputed.readings.values()))):
        return "It is disputed."
    if layout.payments:
        is_odd = not layout.payments.search(kind)
    else:
        is_odd = bool(words.ODD_TYPE.search(kind) or words.REVERSAL.search(kind))
    if is_odd:
        return f"{_says(row, 'type') if kind else 'It has no type.'} That may be no customer's payment."
    if layout.ids == "unique":
        return ""
    marks = (one for one in text.split(APART) if simplified(one) in words.DEBITS | words.UNSETTLED)
    phrase = words.ODD_TEXT.search(fold(f"{payer} {text}".strip()))
    if said := next(marks, "") or (phrase[0] if phrase else ""):
        return f"It says {said!r}, so it may be no customer's payment."
    return ""


def _time(row: Row) -> datetime:
    in_utc = "utc" in simplified(row.table.heading("date"))
    return (
        row.read("date", dates.parse_time, UTC, row.notation.dates) if in_utc else row.time("date")
    ) or timezone.now()


def _currency(row: Row, default: str) -> str:
    written = row.read("amount", numbers.written)
    beside = written.unit if written else "", *re.findall(r"\b[A-Z]{3}\b(?=\W*$)", row.table.heading("amount"))
    stated = row.text("currency", currency_code) or next((one for one in beside if one in money.currencies()), "")
    if currency := stated or default:
        return currency
    fix = row.table.options.named("currency")
    raise RowError(row.number, f"It names no currency, and the shop has no single one. Give one with {fix}.")
