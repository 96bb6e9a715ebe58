"""Reads the rows of a bank statement or a courier's remittance, and tells each payment from every other."""

from collections import Counter
from dataclasses import dataclass

from django.utils import timezone

from orders import money
from orders.files.loaders.loader import digest
from orders.files.loaders.matching import Clues
from orders.files.parsing import numbers
from orders.files.parsing.layout import ORDER_HEADINGS, TRACKING_HEADINGS, Holds, Layout, simplified
from orders.files.parsing.rows import KEY, SHORT, Row, currency_code
from orders.files.parsing.sources import Cell
from orders.files.results import RowError
from orders.models import UnmatchedPayment
from orders.text import tidy

LAYOUT = Layout(
    {
        **dict.fromkeys(["reference", "tracking_number", "transaction_id"], Holds.IDENTIFIER),
        **dict.fromkeys(["purpose", "payer", "currency", "direction", "type"], Holds.TEXT),
        **dict.fromkeys(["amount", "debit"], Holds.MONEY),
        "date": Holds.TIME,
    },
    [("amount",), ("reference", "purpose", "tracking_number")],
    {
        "reference": [*ORDER_HEADINGS, "reference", "payment reference", "ref"],
        "tracking_number": TRACKING_HEADINGS,
        "transaction_id": ["transaction id", "transaction number", "payment id", "bank reference", "id"],
        "purpose": [
            *["purpose", "remittance information", "description", "transaction description", "details"],
            *["narrative", "memo", "message", "text", "Verwendungszweck"],
        ],
        "payer": ["payer", "payer name", "counterparty", "name", "Auftraggeber"],
        "currency": ["currency", "ccy", "Währung", "Waehrung"],
        "direction": ["direction", "debit/credit", "credit/debit", "dr/cr", "cr/dr", "d/c", "Soll/Haben"],
        "type": ["type", "transaction type"],
        "amount": ["amount", "credit", "credit amount", "paid in", "money in", "cod amount", "Betrag", "Haben"],
        "debit": ["debit", "debit amount", "paid out", "money out", "Soll"],
        "date": ["date", "booking date", "transaction date", "received at", "paid at", "value date", "Buchungstag"],
    },
)

_DEBITS = {"debit", "dbit", "dr", "db", "d", "out", "soll", "s", "withdrawal"}
_CREDITS = {"credit", "crdt", "cr", "c", "in", "haben", "h", "deposit"}
#: What banks write where they have no id.
_NO_ID = {"", "notprovided", "nonref", "na", "none", "0"}


@dataclass
class Credit:
    row: Row
    #: Not stored, unless it matches no order.
    payment: UnmatchedPayment
    clues: Clues


def _bank_id(cells: dict[str, Cell]) -> str:
    id = tidy(str(cells.get("transaction_id", "")))
    return "" if simplified(id) in _NO_ID else id


def _wording(cells: dict[str, Cell]) -> str:
    return simplified("".join(str(cells.get(field, "")) for field in ("reference", "tracking_number", "purpose")))


def likeness(cells: dict[str, Cell]) -> str:
    """Rows that could be taken for one payment have this in common."""
    return _bank_id(cells) or f"\n{_wording(cells)}"


def credits_in(rows: list[Row], default_currency: str) -> list[Credit | tuple[Row, RowError | None]]:
    """Of rows that are alike, each as a credit, or else with its error. A debit has none.

    A payment is known by the bank's id, or else by its wording, along with its day and amount. Two such
    rows in one file are two payments, unless they have the bank's id and say the same.
    """
    read: list[Credit | tuple[Row, RowError | None]] = []
    seen: Counter[str] = Counter()
    repeats: dict[tuple[str, str], int] = {}
    for row in rows:
        try:
            if (credit := _credit(row, default_currency)) is None:
                read.append((row, None))
                continue
        except RowError as error:
            read.append((row, error))
            continue
        payment = credit.payment
        day = payment.received_at.astimezone(row.notation.zone).date() if "date" in row.cells else None
        identity = digest(likeness(row.cells), day, payment.amount, payment.currency)
        repeat = identity, _wording(row.cells)
        if not (payment.reference and repeat in repeats):
            seen[identity] += 1
            repeats[repeat] = seen[identity]
        payment.digest = digest("payment", identity, repeats[repeat])
        payment.reference = payment.reference or f"file-{payment.digest[:16]}"
        read.append(credit)
    return read


def _credit(row: Row, default_currency: str) -> Credit | None:
    row.check()
    direction = simplified(row.text("direction"))
    if direction and direction not in _DEBITS | _CREDITS:
        raise row.wrong("direction", "It must be credit or debit.")
    if direction in _DEBITS or simplified(row.text("type")) in _DEBITS:
        return None
    if "amount" not in row.cells and "debit" in row.cells:
        return None
    row.check("amount")
    currency = _currency(row, default_currency)
    if (amount := row.money("amount", currency, signed=True) or 0) <= 0:
        return None
    if row.money("debit", currency, signed=True):
        raise row.wrong("debit", "The row is a credit as well.")
    received_at = row.time("date") or timezone.now()
    reference, purpose = (" ".join(tidy(row.text(field)).split()) for field in ("reference", "purpose"))
    clues = Clues(reference, purpose, row.text("tracking_number", SHORT), received_at.year)
    payment = UnmatchedPayment(
        amount=amount,
        currency=currency,
        reference=tidy(row.text("transaction_id", KEY)) if _bank_id(row.cells) else "",
        received_at=received_at,
        payer=row.text("payer"),
        purpose=" ".join(filter(None, [reference, clues.tracking_number, purpose])),
        row=row.number,
    )
    return Credit(row, payment, clues)


def _currency(row: Row, default: str) -> str:
    written = row.read("amount", numbers.written)
    beside_amount = written.unit if written and written.unit in money.currencies() else ""
    if currency := row.text("currency", currency_code) or beside_amount or default:
        return currency
    raise RowError(row.number, "It names no currency, and the shop has no single one. Give --currency.")
