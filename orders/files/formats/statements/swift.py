"""MT940 statements. The library is given one entry at a time, since it would hold a whole file in memory."""

import re
from collections.abc import Iterator
from typing import IO, Any

import mt940

from orders.files.formats.statements import words
from orders.files.formats.statements.entries import Entry, joined, unwrapped
from orders.files.parsing.cells import simplified
from orders.files.parsing.sources import text_lines
from orders.files.results import FileError, Options

_TAG = re.compile(r":(20|21|25|28C?|60[FM]?|61|62[FM]?|64|65|34F|13D?|90[CD]):")
_LONGEST_ENTRY = 20_000
#: Dutch and Belgian banks divide the text like this: /NAME/A. Payer/REMI/Order 1001/
_CODE = re.compile(r"/(NAME|REMI|EREF|CNTP|ORDP|BENM|ADDR|IBAN|BIC|TRTP|ISDT|MARF|CSID|PREF|RTRN|PURP|ULTD|ULTC)(?=/)")
_TYPES = {"RTI": "return", "INT": "interest", "DIV": "dividend", "CHG": "fee"}


def entries(stream: IO[bytes], options: Options) -> Iterator[Entry]:
    currency = ""
    for number, tag, text in _fields(text_lines(stream, options)):
        if tag.startswith("60"):
            currency = _parsed(number, text).currency or ""
        elif tag.startswith("62"):
            currency = ""
        elif tag == "61":
            if not currency:
                raise FileError(f"Line {number} is an entry with no opening balance (:60F:), as in an interim report.")
            yield _entry(_parsed(number, text)[0].data, currency)
    if currency:
        raise FileError("The statement has no closing balance (:62F:), so it is cut off. Download it again.")


def _fields(lines: Iterator[str]) -> Iterator[tuple[int, str, str]]:
    """The line, tag and text of each. An entry's text includes the :86: that follows it."""
    start, tag, text = 0, "", ""
    for number, line in enumerate(lines, 1):
        for piece in line.replace("@@", "\n").splitlines():  # Old German files have this for a line break.
            if found := _TAG.match(piece):
                yield start, tag, text
                start, tag, text = number, found[1], piece
            elif tag == "61" and len(text := f"{text}\n{piece}") > _LONGEST_ENTRY:
                raise FileError(f"The entry at line {start} is longer than {_LONGEST_ENTRY:,} characters.")
    yield start, tag, text


def _parsed(line: int, text: str) -> mt940.models.Transactions:
    # This pattern takes references of any length, which many banks write.
    parsed = mt940.models.Transactions(tags={61: mt940.tags.StatementGLS()}, options=mt940.Options.all())
    try:
        parsed.parse(text)
    except (RuntimeError, ValueError, ArithmeticError):
        raise FileError(f"Line {line} is not valid MT940: {text.splitlines()[0][:60]!r}.") from None
    return parsed


def _entry(data: dict[str, Any], currency: str) -> Entry:
    details = unwrapped((data.get("transaction_details") or "").splitlines(), range(61, 66))
    _, *pieces = _CODE.split(details)
    coded = {code: text.strip("/ ") for code, text in zip(pieces[::2], pieces[1::2], strict=True)}
    counterparty = [*coded.get("CNTP", "").split("/"), "", ""][2]
    purpose = (data.get("purpose") or "") + (data.get("additional_purpose") or "")
    references = data.get("end_to_end_reference"), coded.get("EREF"), data.get("customer_reference")
    texts = [
        purpose or coded.get("REMI", "").removeprefix("USTD//") or details,
        *(one for one in references if one and simplified(one) not in {*words.NO_ID, "eref"}),
    ]
    undone = data["status"].upper().startswith("R") or "RTRN" in coded
    return Entry(
        float(data["amount"].amount),
        currency,
        (data.get("entry_date") or data["date"]).isoformat(),
        transaction_id=data.get("bank_reference") or "",
        purpose=joined(texts),
        payer=data.get("applicant_name") or coded.get("NAME") or counterparty,
        type="reversal" if undone else _TYPES.get((data.get("id") or "")[1:]) or data.get("posting_text") or "",
    )
