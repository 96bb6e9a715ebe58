"""Turns a CSV or XLSX file into rows of cells, and refuses one that is too large."""

import codecs
import csv
import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from orders.files.parsing import workbooks
from orders.files.results import FileError, Options

MOST_BYTES = 2**30
MOST_UNZIPPED = 2**30
#: A workbook's texts and styles are held in memory, unlike its sheets.
MOST_HELD = 2**27
LONGEST_LINE = 2**23

Source = str | Path | IO[bytes]
#: Only a workbook has numbers.
Cell = str | float

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


@dataclass(frozen=True)
class Grid:
    """One way to see the file as a table: a sheet of a workbook, or text cut at one separator."""

    rows: Callable[[], Iterator[list[Any]]]
    sheet: str = ""


@contextmanager
def grids(source: Source, options: Options) -> Iterator[list[Grid]]:
    with ExitStack() as stack:
        stream = seekable(source, stack)
        _limit(stream.seek(0, io.SEEK_END), MOST_BYTES, "The file is")
        stream.seek(0)
        start = stream.read(4)
        if start.startswith((b"\xd0\xcf\x11\xe0", b"%PDF", b"\x1f\x8b")):
            raise FileError("This is neither CSV nor XLSX, or it has a password. Save it as CSV or XLSX.")
        if start == b"PK\x03\x04":
            yield _sheets(stream, options.sheet, stack)
        else:
            yield [Grid(partial(_text_rows, stream, mark, options)) for mark in ",;\t|"]


def _limit(size: int, most: int, what: str) -> None:
    if size > most:
        raise FileError(f"{what} larger than {most // 2**20:,} MB. Split it into several files.")


def seekable(source: Source, stack: ExitStack) -> IO[bytes]:
    try:
        stream = stack.enter_context(Path(source).open("rb")) if isinstance(source, str | Path) else source  # noqa: SIM115
    except OSError as error:
        raise FileError(f"Cannot read {source}: {error.strerror}.") from None
    if stream.seekable():
        return stream
    copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
    while copy.tell() <= MOST_BYTES and (chunk := stream.read(2**20)):
        copy.write(chunk)
    return copy


def _text_rows(stream: IO[bytes], separator: str, options: Options) -> Iterator[list[str]]:
    done = 0
    try:
        # Strict, because a stray quote would otherwise swallow the rows after it.
        for row in csv.reader(text_lines(stream, options), delimiter=separator, skipinitialspace=True, strict=True):
            yield row
            done += 1
    except csv.Error as error:
        raise BrokenText(f"Row {done + 1} is not valid CSV ({error}). Look for a stray quotation mark.") from None


class BrokenText(FileError):
    """The text cannot be cut at this separator."""


def text_lines(stream: IO[bytes], options: Options) -> Iterator[str]:
    stream.seek(0)
    marked = "utf-16" if stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
    encoding = options.encoding or marked
    stream.seek(0)
    try:
        text = io.TextIOWrapper(stream, encoding, newline="")
    except LookupError:
        raise FileError(f"There is no encoding {encoding!r}.") from None
    try:
        while line := text.readline(LONGEST_LINE + 1):
            _limit(len(line), LONGEST_LINE, "A line is")
            yield line
    except UnicodeError:
        fix = f'Save it as "CSV UTF-8", or name its encoding, as with {options.named("encoding", "cp1252")}.'
        raise FileError(
            f"The file is not {encoding.removesuffix('-sig').upper()} text. {fix}", option="encoding"
        ) from None
    finally:
        # The stream is not ours to close.
        if not stream.closed:
            text.detach()


@contextmanager
def _workbook_errors() -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise FileError(f"This is not a readable XLSX workbook ({error}). Save it as CSV or XLSX.") from None


def _sheets(stream: IO[bytes], wanted: str, stack: ExitStack) -> list[Grid]:
    import openpyxl  # It is slow to import, and most processes never see a workbook.

    @cache
    def opened(*, data_only: bool) -> Any:
        book = openpyxl.load_workbook(stream, read_only=True, data_only=data_only, keep_links=False)
        stack.callback(book.close)
        return book

    with _workbook_errors():
        parts = (archive := zipfile.ZipFile(stream)).infolist()
        _limit(sum(part.file_size for part in parts), MOST_UNZIPPED, "Unzipped, the workbook is")
        held = sum(part.file_size for part in parts if "worksheets/" not in part.filename)
        _limit(held, MOST_HELD, "Unzipped, the workbook's text is")
        book = opened(data_only=True)
        # A program that cannot calculate may save 0 for each formula, and ask the spreadsheet to work them out.
        settings = (archive.read(part) for part in parts if part.filename.endswith("/workbook.xml"))
        stale = any(b'fullCalcOnLoad="1"' in xml for xml in settings)
    sheets = [s for s in book.worksheets if (s.title == wanted if wanted else s.sheet_state == "visible")]
    if not sheets:
        raise FileError(f"The workbook has no sheet {wanted!r}. It has {', '.join(book.sheetnames)}.")
    return [Grid(partial(_sheet_rows, sheet, partial(opened, data_only=False), stale), sheet.title) for sheet in sheets]


def _sheet_rows(sheet: Any, with_formulas: Callable[[], Any], zeros_are_stale: bool) -> Iterator[list[Cell]]:
    with _workbook_errors():
        yield from workbooks.rows_of(sheet, lambda: with_formulas()[sheet.title], zeros_are_stale=zeros_are_stale)
