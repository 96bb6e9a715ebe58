"""Numbers and money as people write them: 1,234.50, 1.234,50 €, CHF 1'234.50, (12.00)."""

import re
import unicodedata
from contextlib import suppress
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, lru_cache
from typing import NamedTuple

from babel import Locale, UnknownLocaleError
from babel.core import get_global
from babel.numbers import get_currency_symbol

from orders import money
from orders.files.parsing.sources import Cell

_PARTS = re.compile(r"((?:[^\d.,]|(?<=[^\W\d])\.)*)([.,]?\d(?:[\d.,' ]*\d)?)(?:[.,]-{0,2}(?!\S))?(\D*)", re.ASCII)
_SCIENTIFIC = re.compile(r"-?\d([.,]\d+)?E[-+]?\d\d?", re.ASCII | re.IGNORECASE)
_LOOKALIKES = str.maketrans("\u2212\u2013\u2019", "--'", "\u200e\u200f")
_RATE = re.compile(r"(?:% ?)?(\d{1,3}(?:[.,]\d{1,8})?|[.,]\d{1,8})(?: ?%)?", re.ASCII)
_NOT_A_NUMBER = "It is not a number."


def _digits(decimal: str, group: str) -> re.Pattern[str]:
    # Groups of two are India's, as in 1,23,456.
    return re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{2,3}})*[{group}' ]\d{{3}})(?:[{decimal}](\d+))?")


_BY_MARK = {".": _digits(".", ","), ",": _digits(",", ".")}


class Written(NamedTuple):
    #: Its value under each decimal mark with which it makes sense.
    readings: dict[str, Decimal]
    #: A currency's sign or code.
    unit: str = ""

    @property
    def ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1


@lru_cache(4096)
def written(cell: Cell) -> Written:
    if not isinstance(cell, str):
        return Written(dict.fromkeys(".,", _without_noise(Decimal(repr(cell)))))
    text = unicodedata.normalize("NFKC", cell[:100]).translate(_LOOKALIKES).strip()
    if _SCIENTIFIC.fullmatch(text):
        return Written(dict.fromkeys(".,", Decimal(text.replace(",", "."))))
    # A spreadsheet's #DIV/0! is no zero.
    if len(cell) > 100 or text.startswith("#") or not (parts := _PARTS.fullmatch(text)):
        raise ValueError(_NOT_A_NUMBER)
    before, digits, after = parts.groups()
    after, debit = re.subn(r"\b(?:DR|DB)\b", "", re.sub(r"\bCR\b", "", after.upper()))
    sign = "-" if debit or "-" in before + after or ("(" in before and ")" in after) else ""
    readings = {
        mark: _without_noise(Decimal(f"{sign}{re.sub(r'[^0-9]', '', fit[1]) or 0}.{fit[2] or ''}"))
        for mark, pattern in _BY_MARK.items()
        if (fit := pattern.fullmatch(digits))
    }
    if not readings:
        raise ValueError(_NOT_A_NUMBER)
    return Written(readings, re.sub(r"[-+().\s]", "", before + after).upper())


def _without_noise(value: Decimal) -> Decimal:
    """A float is good for 15 digits, so 2.5499999999999998 was 2.55."""
    return Decimal(f"{value:.15g}") if len(str(value).partition(".")[2]) > 6 else value


def implied_mark(text: str, currency: str) -> str:
    """Dinars are written 1.250 and yen 1,250, and neither leaves room for doubt."""
    return "." if currency and {3: ".", 0: ","}.get(money.exponent(currency), "?") in text else ""


def _value(number: Written, mark: str) -> Decimal:
    if not number.ambiguous:
        return next(iter(number.readings.values()))
    if not mark:
        small, large = sorted(number.readings.values(), key=abs)
        raise ValueError(f"It could be {large} or {small}. Write it without a thousands separator.")
    return number.readings[mark]


@lru_cache(4096)
def whole_number(cell: Cell, mark: str = "") -> int:
    number = written(cell)
    if number.unit or (value := _value(number, mark)) != value.to_integral_value():
        raise ValueError("It is not a whole number.")
    return int(value)


@lru_cache(4096)
def parse_money(text: Cell, currency: str, mark: str = "") -> int:
    """Minor units, from major units as people type them. Raises ValueError sooner than guess or round.

    `mark` is the decimal mark, if that is known. It settles an amount such as 1.234.
    """
    number = written(text)
    if number.unit and number.unit not in _signs(currency):
        raise ValueError(f"It is not an amount in {currency}.")
    amount = money.to_minor(_value(number, mark or implied_mark(str(text), currency)), currency)
    if abs(amount) > money.LARGEST_AMOUNT:
        raise ValueError(f"It is more than {money.show(money.LARGEST_AMOUNT, currency)}.")
    return amount


def rounded_money(text: Cell, currency: str, mark: str = "") -> int:
    """For a program that writes amounts as it has worked them out, and rounds only what it charges."""
    number = written(text)
    value = _value(number, mark or implied_mark(str(text), currency))
    rounded = value.quantize(Decimal(1).scaleb(-money.exponent(currency)), ROUND_HALF_UP)
    return parse_money(f"{rounded:f} {number.unit}", currency, ".")


@lru_cache(256)
def parse_rate(text: str) -> str:
    """A percentage as messages have it, from 19, 19% or 19,0. No rate has thousands, so either mark is decimal."""
    if not (fit := _RATE.fullmatch(unicodedata.normalize("NFKC", text))):
        raise ValueError("It is not a percentage, such as 19 or 8.875%.")
    rate = Decimal(fit[1].replace(",", "."))
    if 0 < rate < 1 and "%" not in fit[0]:
        raise ValueError(f"It could be a fraction. Write {(rate * 100).normalize():f}% or {rate:f}%.")
    return text if text == str(rate) else f"{rate.normalize():f}"


def write_rate(rate: str | None) -> str:
    return f"{rate}%" if rate and 0 < float(rate) < 1 else rate or ""


@cache
def _signs(currency: str) -> set[str]:
    """How the currency is marked in English and where it is at home."""
    locales = [Locale("en")]
    for territory in get_global("all_currencies").get(currency, ()):
        with suppress(UnknownLocaleError):
            locales.append(Locale.parse(f"und_{territory}"))
    signs = {unicodedata.normalize("NFKC", get_currency_symbol(currency, at)).replace(".", "") for at in locales}
    bare = {char for sign in signs for char in sign if unicodedata.category(char) == "Sc"}
    return {currency, *bare, *(sign.upper() for sign in signs), *(currency[:2] + sign for sign in bare)}
