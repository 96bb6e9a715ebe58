from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orders.files import parse_money
from orders.files.parsing import cells
from orders.files.parsing.dates import parse_time

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("text", "currency", "minor"),
    [
        ("12", "EUR", 1200),
        (" 12,5 ", "EUR", 1250),
        (".5", "EUR", 50),
        ("12,-", "EUR", 1200),
        ("1,234.50", "EUR", 123450),
        ("1.234,50 €", "EUR", 123450),
        ("1\u202f234,50\xa0EUR", "EUR", 123450),
        ("CHF 1’234.50", "CHF", 123450),
        ("₹1,23,456.00", "INR", 12345600),
        ("US$5", "USD", 500),
        ("$5", "CAD", 500),
        ("5,50 zł", "PLN", 550),
        ("kr. 5,50", "DKK", 550),
        ("1.234.567", "EUR", 123456700),
        ("-£3.10", "GBP", -310),
        ("(3.10)", "EUR", -310),
        ("3.10-", "EUR", -310),
        ("−3.10", "EUR", -310),
        ("3.10 DR", "EUR", -310),
        ("3.10 CR", "EUR", 310),
        ("2.5499999999999998", "EUR", 255),
        (0.1 + 0.2, "EUR", 30),
        ("1.5E+03", "EUR", 150000),
        ("9,899", "JPY", 9899),
        ("￥９８９９", "JPY", 9899),
        ("1.250", "KWD", 1250),
    ],
)
def test_money_is_read_as_people_write_it(text, currency, minor):
    assert parse_money(text, currency) == minor


@pytest.mark.parametrize(
    ("text", "currency", "cause"),
    [
        ("10.5", "JPY", "more decimals than JPY"),
        ("0.001", "EUR", "more decimals than EUR"),
        ("1.234", "EUR", "could be 1234 or 1.234"),
        ("1,250", "KWD", "could be"),
        ("$5", "EUR", "not an amount in EUR"),
        ("5 USD", "CAD", "not an amount in CAD"),
        ("10%", "EUR", "not an amount in EUR"),
        ("9" * 30, "EUR", "more than"),
        *[(text, "EUR", "not a number") for text in ("", "NaN", "1,2,3", "1 2", "1-2", "1.2.3", "1E999")],
    ],
)
def test_doubtful_money_is_refused_with_its_cause(text, currency, cause):
    with pytest.raises(ValueError, match=cause):
        parse_money(text, currency)


@pytest.mark.parametrize(
    ("text", "order", "moment"),
    [
        ("2024-01-31 14:30", "", "2024-01-31T14:30+01:00"),
        ("2024-07-31", "", "2024-07-31T00:00+02:00"),
        ("2024/02/01", "dmy", "2024-02-01T00:00+01:00"),
        ("2024-02-01", "dmy", "2024-02-01T00:00+01:00"),
        ("2025-05-11 09:55:16 -0400", "", "2025-05-11T13:55:16Z"),
        ("31 Jan 2024 2:30 pm GMT+2", "", "2024-01-31T12:30Z"),
        ("January 2, 2024 14:30 UTC", "", "2024-01-02T14:30Z"),
        ("02-Jan-24", "", "2024-01-02T00:00+01:00"),
        ("01.02.2024 08:00", "", "2024-02-01T08:00+01:00"),
        ("01/02/2024", "dmy", "2024-02-01T00:00+01:00"),
        ("1/2/24 8:05 PM", "mdy", "2024-01-02T20:05+01:00"),
        ("24/01/02", "ymd", "2024-01-02T00:00+01:00"),
        ("45322.5", "", "2024-01-31T12:00+01:00"),
        ("20240131", "", "2024-01-31T00:00+01:00"),
    ],
)
def test_times_are_read_as_people_write_them(text, order, moment):
    assert parse_time(text, BERLIN, order) == datetime.fromisoformat(moment)


@pytest.mark.parametrize(
    "text", ["soon", "March 2024", "14:30", "7", "31/02/2024", "2024-01-31 14:30 IST", "0001-01-01"]
)
def test_no_part_of_a_date_is_made_up(text):
    with pytest.raises(ValueError, match=r"not a date|which zone|out of range"):
        parse_time(text, BERLIN)


@settings(derandomize=True, max_examples=300, database=None)
@given(st.text("='\"+-@ \t\r\n#a10.E") | st.sampled_from(["100.0", "1.2E+11", "#N/A", "'t Hooft", '="1"']))
def test_any_text_comes_back_from_its_cell_and_is_no_formula(text):
    cell = cells.shield(text)
    assert cells.plain(cell) == cells.identifier(cell) == text
    assert not cell.startswith(tuple("=+-@\t\r \n"))
