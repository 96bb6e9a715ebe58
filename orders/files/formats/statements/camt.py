"""ISO 20022 statements (camt.053), and the reports and notifications that have the same entries (052 and 054)."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import IO
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from orders.files.formats.statements import words
from orders.files.formats.statements.entries import LONGEST_GAP, NO_TAG, Entry, figure, joined, unwrapped
from orders.files.parsing.cells import simplified
from orders.files.results import FileError, Options

_MOST_HELD = 200_000
_TYPES = {"RRTN": "return", "UPDD": "return", "INTR": "interest", "CHRG": "fee"}


def entries(stream: IO[bytes], options: Options) -> Iterator[Entry]:
    try:
        yield from _walk(stream)
    except DefusedXmlException:
        raise FileError("The file declares a DTD or entities, which no bank statement has.") from None
    except (ParseError, LookupError) as error:
        raise FileError(f"The file is not whole, well-formed XML ({error}). Download it again.") from None


@dataclass
class _Metered:
    stream: IO[bytes]
    gap: int = 0

    def read(self, size: int = -1, /) -> bytes:
        if self.gap > LONGEST_GAP:
            raise FileError(NO_TAG)
        self.gap += size
        return self.stream.read(size)


def _walk(stream: IO[bytes]) -> Iterator[Entry]:
    """Each element is dropped once it has been read, so that memory does not grow with the file."""
    path: list[Element] = []
    parts: list[Entry] = []
    held = inside = 0
    source = _Metered(stream)
    for event, element in iterparse(source, ("start", "end"), forbid_dtd=True):
        source.gap = 0
        if event == "start":
            element.tag = element.tag.rpartition("}")[2]  # Each version has its own namespace.
            path.append(element)
            inside += element.tag == "Ntry"
            if (held := held + 1) > _MOST_HELD:
                raise FileError(f"An entry has more than {_MOST_HELD:,} parts. Ask the bank to list them singly.")
            continue
        path.pop()
        if element.tag == "Ntry":
            yield from _split(element, parts)
            parts, inside, held = [], inside - 1, len(path)
        elif element.tag == "TxDtls" and inside:
            parts.append(_part(element))
            held -= sum(1 for _ in element.iter()) - 1
        elif inside:
            continue
        else:
            held -= 1
        if path:
            path[-1].remove(element)


def _text(element: Element, *paths: str) -> str:
    return next(filter(None, (element.findtext(path, "").strip() for path in paths)), "")


def _type(element: Element) -> str:
    if _text(element, "RvslInd") in ("true", "1"):
        return "reversal"
    code = _text(element, "BkTxCd/Domn/Fmly/SubFmlyCd")
    return "return" if element.find("RtrInf") is not None else _TYPES.get(code, "")


def _part(details: Element) -> Entry:
    """One transfer of an entry. Its `status` is its own mark as a credit or debit, if it has one."""
    amounts = (details.find(path) for path in ("Amt", "AmtDtls/TxAmt/Amt", "AmtDtls/InstdAmt/Amt"))
    amount = next((one for one in amounts if one is not None), Element("Amt"))
    references = [one.text for one in details.iterfind("RmtInf/Strd/CdtrRefInf/Ref")]
    payers_own = _text(details, "Refs/EndToEndId")
    texts = [
        unwrapped((line.text or "" for line in details.iterfind("RmtInf/Ustrd")), (27, 35, 140)),
        *(one.text for path in ("RfrdDocInf/Nb", "AddtlRmtInf") for one in details.iterfind(f"RmtInf/Strd/{path}")),
        "" if simplified(payers_own) in words.NO_ID else payers_own,
        _text(details, "AddtlTxInf"),
    ]
    names = (f"RltdPties/{party}/{name}" for party in ("Dbtr", "UltmtDbtr") for name in ("Nm", "Pty/Nm"))
    return Entry(
        (amount.text or "").strip(),
        amount.get("Ccy", ""),
        date="",
        transaction_id=_text(details, "Refs/AcctSvcrRef"),
        reference=joined(references),
        purpose=joined(texts),
        payer=_text(details, *names),
        type=_type(details),
        status=_text(details, "CdtDbtInd"),
    )


def _split(element: Element, parts: list[Entry]) -> Iterator[Entry]:
    """An entry may be a batch. Its transfers are rows of their own, if they add up to what the bank booked."""
    mark, amount = _text(element, "CdtDbtInd"), element.find("Amt")
    if amount is None or mark not in ("CRDT", "DBIT"):
        raise FileError("An entry lacks its amount, or its mark as a credit or debit.")
    whole = Entry(
        figure(_text(element, "Amt"), debit=mark == "DBIT"),
        amount.get("Ccy", ""),
        _text(element, "BookgDt/Dt", "BookgDt/DtTm", "ValDt/Dt", "ValDt/DtTm")[:10],
        transaction_id=_text(element, "AcctSvcrRef"),
        purpose=_text(element, "AddtlNtryInf"),
        type=_type(element),
        status=_text(element, "Sts", "Sts/Cd", "Sts/Prtry"),
    )
    if len(parts) == 1:
        parts = [parts[0]._replace(amount=whole.amount, currency=whole.currency)]
    else:
        parts = [
            part._replace(amount=figure(str(part.amount), debit=(part.status or mark) == "DBIT")) for part in parts
        ]
    if not _add_up(parts, whole):
        texts = (text for part in parts[:100] for text in (part.reference, part.purpose))
        yield whole._replace(purpose=joined([whole.purpose, *texts]), type="batch" if parts else whole.type)
        return
    for number, part in enumerate(parts, 1):
        numbered = f"{whole.transaction_id}/{number}" if whole.transaction_id and parts[1:] else whole.transaction_id
        yield part._replace(
            date=whole.date,
            transaction_id=numbered or part.transaction_id,
            purpose=part.purpose or whole.purpose,
            type=whole.type or part.type,
            status=whole.status,
        )


def _add_up(parts: list[Entry], whole: Entry) -> bool:
    if not parts or any(isinstance(one.amount, str) or one.currency != whole.currency for one in (whole, *parts)):
        return False
    return sum(Decimal(repr(part.amount)) for part in parts) == Decimal(repr(whole.amount))
