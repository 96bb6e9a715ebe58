import io
from contextlib import closing
from dataclasses import replace
from datetime import UTC

import pytest

from orders.files import FileError, Options
from orders.files.parsing.doubts import Doubts
from orders.files.parsing.header import find_table
from orders.files.parsing.layout import Holds, Layout
from orders.files.parsing.reader import Reader
from orders.files.parsing.sources import grids
from orders.files.parsing.spool import Spool

PLAIN = Layout(
    {"reference": Holds.IDENTIFIER, "amount": Holds.MONEY, "status": Holds.TEXT},
    [("reference",), ("amount",)],
    {},
    doubts=Doubts("status", marks={"s"}, harmless={"ok"}),
    constants={"status": {"paid"}},
)
TILL = replace(PLAIN, name="a till's report", known_by=["Till", "Ticket"], headings={"reference": ["Ticket"]})


def read(text, **options):
    options = Options(**options)
    with grids(io.BytesIO(text.encode()), options) as views, closing(Spool()) as spool:
        reader = Reader(find_table(views, [TILL, PLAIN], options), spool, UTC, options)
        reader.take_in(lambda cells: "", 10, lambda rows: None)
        return reader.table.layout.name, {rows[0].number: rows[0].cells for rows, _ in reader.groups(1)}


ROW = {"reference": "A", "amount": "5"}


def test_a_format_is_known_by_its_headings():
    assert read("till,TICKET,reference,amount\n1,A,B,5") == ("a till's report", {2: ROW})
    assert read("reference,amount\nA,5") == ("a plain table", {2: ROW})
    with pytest.raises(FileError, match="looks like a till's report, but has no column 'amount'"):
        read("Till,Ticket\n1,A")


@pytest.mark.parametrize(
    ("text", "row"), [("No,Sum\nA,5", 2), ("A,5", 1), ("May\nA;5", 2), ("A;5;x,y", 1), ("Sum,Sum\nA,5", 2)]
)
def test_columns_are_mapped_by_position_with_or_without_a_header(text, row):
    assert read(text, columns={"reference": "#1", "amount": "2"})[1] == {row: ROW}


def test_a_mapping_gives_a_status_for_the_whole_file():
    assert read("reference,amount\nA,5", columns={"status": "Paid"})[1] == {2: ROW | {"status": "Paid"}}
    with pytest.raises(FileError, match="no column 'Stand'"):
        read("reference,amount\nA,5", columns={"status": "Stand"})


@pytest.mark.parametrize(
    ("heading", "cell"),
    [("Info", "VOIDED"), ("", "S"), ("Zahlungsstatus", "offen"), ("isVoided", "true"), ("Refunded at", "2024-01-31")],
)
def test_an_unread_column_that_may_undo_a_row_stops_the_file_until_it_is_mapped_or_ignored(heading, cell):
    text, column = f"reference,amount,{heading}\nA,5,\nB,5,{cell}", heading or "#3"
    with pytest.raises(FileError, match=f"Row 3 has '{cell}' in the column '{column}'.*--map '?status=.*--ignore"):
        read(text)
    assert read(text, columns={"status": column})[1][3]["status"] == cell
    assert list(read(text, ignore=[column])[1]) == [2, 3]


def test_columns_that_say_nothing_against_a_row_are_left_alone():
    text = "reference,amount,Till status,Voided,Refund,State,Note\nA,5,OK,No,$0.00,TX,Void if opened"
    assert read(text)[1] == {2: ROW}


def test_a_message_names_the_fields_of_a_page():
    with pytest.raises(FileError, match="Name it with “reference=COLUMN” under “Columns”"):
        read("No,amount\nA,5", labels={"map": "Columns"})
