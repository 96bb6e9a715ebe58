"""Dates and times as people and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from dateutil import parser

from orders.values import YEARS

_NUMERIC = re.compile(r"(?<![\d:/.-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:/])", re.ASCII)
_SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?", re.ASCII)
_UNIX = re.compile(r"1\d{9}(\d{3})?", re.ASCII)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
# dateutil fills in what is missing, so a date is whole only if it comes out the same from both.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)  # noqa: DTZ001


@lru_cache(4096)
def readings_of(text: str) -> tuple[str, ...]:
    """Which of `dmy` and `mdy` a date such as 01/02/2024 allows. Neither, if they make no difference."""
    if not (found := _NUMERIC.search(text)) or int(found[1]) == int(found[3]):
        return ()
    fits = [order for order, month in (("dmy", found[3]), ("mdy", found[1])) if int(month) <= 12]
    return tuple(fits)


def customary_reading(text: str) -> str:
    """Nobody who writes 01.02.2024 puts the month first."""
    return "dmy" if (found := _NUMERIC.search(text)) and found[2] == "." else ""


@lru_cache(4096)
def parse_time(text: str, zone: tzinfo, order: str = "") -> datetime:
    """A time without a zone is in `zone`. `order` settles a date such as 01/02/2024."""
    try:
        time = _parse(text[:100], order)
    except (parser.ParserError, OverflowError):
        raise ValueError("It is not a date. Write it as 2024-01-31 or 2024-01-31 14:30.") from None
    if time.year not in YEARS:
        raise ValueError("Its year is out of range.")
    return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)


def _parse(text: str, order: str) -> datetime:
    if _SERIAL.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if _UNIX.fullmatch(text):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if found := _NUMERIC.search(text):
        text = f"{text[: found.start()]}{_year_first(found, order)}{text[found.end() :]}"
    elif re.fullmatch(r"\d{1,7}", text):
        raise parser.ParserError(text)
    # To dateutil, as to POSIX, GMT+2 is two hours behind.
    text = re.sub(r"(?:GMT|UTC)(?=[-+]\d)", "", text)
    one, other = (parser.parse(text, default=default, tzinfos=_zone) for default in _DEFAULTS)
    if one != other:
        raise parser.ParserError(text)
    return one


def _year_first(found: re.Match[str], order: str) -> str:
    first, _, second, year = found.groups()
    if order == "ymd" and len(year) == 2:
        year, month, day = first, second, year
    else:
        fits = readings_of(found[0])
        order = fits[0] if len(fits) == 1 else order or customary_reading(found[0])
        day, month = (second, first) if order == "mdy" else (first, second)
    if int(month) > 12:
        raise parser.ParserError(found[0])
    return f"{parser.parserinfo().convertyear(int(year))}-{month:0>2}-{day:0>2}"


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name:
        raise ValueError(f"{name} does not say which zone is meant. Give an offset, such as +01:00.")
    return None if offset is None else timezone(timedelta(seconds=offset))
