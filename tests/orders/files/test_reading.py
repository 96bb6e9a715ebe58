import io
import re
import zipfile
from datetime import datetime

import openpyxl
import pytest

from orders.files import FileError
from orders.files.loaders.stock import StockLoader
from orders.files.parsing import sources
from orders.models import Order
from tests.orders.files.desk import HEADER, lines, load, order, verdicts, workbook

pytestmark = pytest.mark.usefixtures("shop")

HEADINGS = ["reference", "currency", "item", "quantity", "unit_price", "created_at"]
PLAIN = lines(",".join(HEADINGS), "1001,EUR,Tasse für 2,3,1234.50,2024-01-31 14:30")
NATIVE = [1001, "EUR", "Tasse für 2", 3.0, 1234.5, datetime.fromisoformat("2024-01-31 14:30")]
SAVED_AS = {
    "plain": PLAIN,
    "with a BOM and CRLF": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "with bare CR": PLAIN.replace("\n", "\r"),
    "as Unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "in Germany": lines("sep=;", ";".join(HEADINGS), "1001;eur;Tasse für 2;3;1.234,50 €;31.01.2024 14:30"),
    "with a title and gaps": 'Orders of "January"\n\n' + PLAIN.replace("\n", "\n,,,\n\n"),
    "with loose headings": PLAIN.replace("unit_price", " Unit Price ").replace("reference", "REFERENCE"),
    "with padding": PLAIN.replace(",", " , "),
    "with its header repeated": PLAIN + PLAIN.splitlines()[0],
    "through floats": PLAIN.replace("1001,", "1001.0,").replace(",3,", ",3.0,"),
    "with protected text": PLAIN.replace("1001,", '="1001",'),
    "as a workbook": workbook(Notes=[["See the next sheet"]], Orders=[["January"], [], HEADINGS, [], NATIVE]),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(way):
    assert verdicts(load("orders", SAVED_AS[way])) == ["done"]
    read = order("1001")
    assert (read.total, read.lines[0].name) == (370350, "Tasse für 2")
    assert read.created_at == datetime.fromisoformat("2024-01-31T13:30Z")


def test_another_encoding_is_asked_for_and_then_used():
    with pytest.raises(FileError, match="--encoding cp1252"):
        load("orders", PLAIN.encode("cp1252"))
    load("orders", PLAIN.encode("cp1252"), encoding="cp1252")
    assert order("1001").lines[0].name == "Tasse für 2"


@pytest.mark.parametrize(("other", "options", "total"), [("2,50", {}, 123400), ("2", {"decimal": ","}, 123400)])
def test_an_ambiguous_number_is_settled_by_a_later_row_or_an_option(other, options, total):
    load("orders", lines(HEADER, "A,EUR,MUG,1,1.234", f'B,EUR,MUG,1,"{other}"'), **options)
    assert order("A").total == total


def test_an_unsettled_number_stops_the_file_before_anything_is_written():
    with pytest.raises(FileError, match=r"Row 3: unit_price '1.234'.*--decimal"):
        load("orders", lines(HEADER, "A,EUR,MUG,1,5", "B,EUR,MUG,1,1.234"))
    assert not Order.objects.exists()


def dated(*dates):
    return lines(f"{HEADER},created_at", *(f"{n},EUR,MUG,1,5,{date} 12:00" for n, date in enumerate(dates)))


@pytest.mark.parametrize(
    ("other", "options", "month"), [("13/02/2024", {}, 2), ("02/13/2024", {}, 1), ("03/03/2024", {"dates": "mdy"}, 1)]
)
def test_an_ambiguous_date_is_settled_by_a_later_row_or_an_option(other, options, month):
    load("orders", dated("01/02/2024", other), **options)
    assert order("0").created_at.month == month


@pytest.mark.parametrize("others", [["03/03/2024"], ["13/02/2024", "02/13/2024"]])
def test_an_unsettled_date_stops_the_file(others):
    with pytest.raises(FileError, match=r"Row 2: created_at '01/02/2024 12:00'.*--dates"):
        load("orders", dated("01/02/2024", *others))


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "empty"),
        (lines("Invoice,quantity,unit_price"), {}, "no column for reference. Row 1 has 'Invoice'.*--map reference="),
        (PLAIN, {"columns": {"sku": "Code"}}, "no column 'Code'"),
        (PLAIN, {"columns": {"colour": "item"}}, "no field 'colour'"),
        (PLAIN, {"currency": "EURO"}, "ISO 4217"),
        (PLAIN, {"encoding": "klingon"}, "no encoding"),
        (lines("reference,quantity,unit_price", "A,1,1"), {}, "--currency"),
        (lines(f"{HEADER},Quantity"), {}, "two columns called 'quantity'"),
        (lines(HEADER, "A,EUR,MUG,1,1", 'B,EUR,"MUG,1,1', "C,EUR,MUG,1,1"), {}, "Row 3 is not valid CSV"),
        (b"\xd0\xcf\x11\xe0 an old workbook", {}, "Save it as CSV or XLSX"),
        (SAVED_AS["as a workbook"][:900], {}, "not a readable XLSX"),
        (workbook(May=[HEADINGS], June=[HEADINGS]), {}, "'May', 'June'. Choose one with --sheet"),
        (workbook(May=[HEADINGS]), {"sheet": "June"}, "no sheet 'June'"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why_and_changes_nothing(content, options, cause):
    with pytest.raises(FileError, match=cause):
        load("orders", content, **options)
    assert not Order.objects.exists()


def test_a_sheet_can_be_chosen():
    load("orders", workbook(May=[HEADINGS], June=[HEADINGS, NATIVE]), sheet="June")
    assert order("1001").total == 370350


def test_a_workbook_keeps_the_zeros_that_it_shows():
    book = openpyxl.load_workbook(io.BytesIO(workbook(Orders=[HEADINGS, NATIVE])))
    book["Orders"]["A2"].number_format = "000000"
    book.save(stream := io.BytesIO())
    assert [result.key for result in load("orders", stream.getvalue())] == ["001001"]


def test_a_number_that_a_spreadsheet_has_rewritten_is_not_taken_for_a_reference():
    for content in (
        lines(HEADER, "1.23457E+11,EUR,MUG,1,1"),
        lines(HEADER, '"1,001",EUR,MUG,1,1'),
        lines(HEADER, "1\u00a0001,EUR,MUG,1,1"),
        workbook(Orders=[HEADINGS, [12345678901234567, *NATIVE[1:]]]),
    ):
        (result,) = load("orders", content)
        assert result.verdict == "refused" and "Format the column as text" in result.message


@pytest.mark.parametrize(
    ("saved", "total"),
    [
        (b"><f>2+3</f><v/>", None),
        (b"><f>2+3</f><v>0</v>", None),
        (b"><f>2+3</f><v>5</v>", 1000),
        (b' t="str"><f>""</f><v></v>', 500),
    ],
)
def test_a_formula_counts_as_its_saved_value_and_stops_the_file_if_it_has_none(saved, total):
    rows = [
        [*HEADER.split(","), "shipping", "remark"],
        ["B", "EUR", "MUG", 1, 5],
        ["A", "EUR", "MUG", 1, 5, "=2+3", "=1"],
    ]
    with zipfile.ZipFile(io.BytesIO(workbook(Orders=rows))) as old, zipfile.ZipFile(book := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"><f>2\+3</f><v ?(/|></v)>", saved, old.read(name)))
    if total is None:
        with pytest.raises(FileError, match="Row 3 has a formula with no saved value under 'shipping'"):
            load("orders", book.getvalue())
    else:
        assert load("orders", book.getvalue())[1].amount == total


def test_a_sum_at_the_foot_is_skipped():
    assert verdicts(load("stock", lines("sku,on_hand", "MUG,5", "CUP,2", "Total,7"))) == ["done", "done", "skipped"]


def test_files_past_a_limit_are_refused(monkeypatch, tmp_path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(3 * 2**20))
    monkeypatch.setattr(sources, "MOST_UNZIPPED", 2 * 2**20)
    monkeypatch.setattr(sources, "MOST_BYTES", 2 * 2**20)
    monkeypatch.setattr(sources, "LONGEST_LINE", 2**20)
    monkeypatch.setattr(StockLoader, "most_rows", 2)
    for content, cause in [
        (packed.getvalue(), "Unzipped, the workbook is larger than 2 MB"),
        ("x" * (2 * 2**20 + 1), "The file is larger than 2 MB"),
        ("x" * (2**20 + 1), "A line is larger than 1 MB"),
        (lines("sku,on_hand", "A,1", "B,1", "C,1"), "more than 2 rows"),
    ]:
        with pytest.raises(FileError, match=cause):
            load("stock", content)
