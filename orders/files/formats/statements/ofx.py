"""OFX and QFX statements: version 1, which is SGML and leaves values unclosed, and version 2, which is XML.

Python's HTML parser reads both as a stream, and knows no DTD, so no entity can be declared.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from html.parser import HTMLParser
from typing import IO

from orders.files.formats.statements.entries import LONGEST_GAP, NO_TAG, Entry, figure, joined
from orders.files.parsing.sources import text_lines
from orders.files.results import FileError, Options

_WINDOWS = re.compile(rb"ENCODING:\s*USASCII|encoding=.(?:windows-1252|iso-8859-1)", re.IGNORECASE)
_READ = {"trntype", "trnamt", "dtposted", "dttran", "fitid", "name", "extdname", "memo", "correctfitid", "cursym"}
_LONGEST_VALUE = 2000


def entries(stream: IO[bytes], options: Options) -> Iterator[Entry]:
    if _WINDOWS.search(stream.read(1000)) and not options.encoding:
        options = replace(options, encoding="cp1252")
    parser = _Parser()
    for line in text_lines(stream, options):
        parser.gap += len(line)
        parser.feed(line)
        if parser.gap > LONGEST_GAP:
            raise FileError(NO_TAG)
        yield from parser.entries
        parser.entries.clear()
    if not parser.ended:
        raise FileError("The file does not end with </OFX>, so it is cut off. Download it again.")


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self.ended, self.gap = False, 0
        self._tag = self._currency = self._account = ""
        #: Those of the transaction that is being read.
        self._values: dict[str, str] | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._tag, self.gap = tag, 0
        if tag in ("stmtrs", "ccstmtrs", "invstmtrs"):
            self._account, self._currency, self.ended = tag, "", False
        elif tag in ("stmttrn", "stmttrnp"):
            self._end_transaction()
            self._values = {"status": "pending" if tag == "stmttrnp" else ""}
        elif tag == "origcurrency" and self._values is not None:
            self._values["converted"] = "yes"

    def handle_endtag(self, tag: str) -> None:
        self._tag = ""
        if tag in ("stmttrn", "stmttrnp", "banktranlist", "ofx"):
            self._end_transaction()
        self.ended |= tag == "ofx"

    def handle_data(self, data: str) -> None:
        if self._tag == "curdef":
            self._currency = self._currency or data.strip()
        elif self._tag in _READ and self._values is not None:
            self._values[self._tag] = (self._values.get(self._tag, "") + data)[:_LONGEST_VALUE]

    def unknown_decl(self, data: str) -> None:
        self.handle_data(data.removeprefix("CDATA["))

    def _end_transaction(self) -> None:
        if self._values is None:
            return
        value = (dict.fromkeys((*_READ, "converted"), "") | {k: v.strip() for k, v in self._values.items()}).get
        kind = "card statement" if self._account == "ccstmtrs" else value("trntype", "")
        entry = Entry(
            figure(value("trnamt", "")),
            # Under ORIGCURRENCY the amount has been converted already. Under CURRENCY it has not.
            ("" if value("converted") else value("cursym")) or self._currency,
            (value("dtposted") or value("dttran", ""))[:8],
            transaction_id=value("fitid", ""),
            related=value("correctfitid", ""),
            # Many banks have no field for the payer, and begin the text under NAME.
            purpose=joined([value("memo"), value("extdname") or value("name")]),
            payer=value("extdname") or value("name", ""),
            type="correction" if value("correctfitid") else kind,
            status="pending" if kind.upper() == "HOLD" else value("status", ""),
        )
        self.entries.append(entry)
        self._values = None
