"""Money is an integer count of a currency's minor units. This converts, shows and divides it."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cache

from babel import numbers
from iso4217 import Currency

#: The most that one order may come to. JavaScript counts exactly up to nine times as much.
LARGEST_AMOUNT = 10**15

# Babel follows CLDR, which gives the decimals that people write, and those can be fewer than ISO 4217's. It serves
# only for currencies that the standard has withdrawn or gives no minor unit.
_ISO_EXPONENTS = {currency.code: currency.exponent for currency in Currency if currency.exponent is not None}


@cache
def currencies() -> frozenset[str]:
    return frozenset(numbers.list_currencies())


def exponent(currency: str) -> int:
    return _ISO_EXPONENTS[currency] if currency in _ISO_EXPONENTS else numbers.get_currency_precision(currency)


def to_major(amount: int, currency: str) -> Decimal:
    return Decimal(amount).scaleb(-exponent(currency))


def to_minor(amount: Decimal, currency: str) -> int:
    """Raises ValueError sooner than round."""
    minor = amount.scaleb(exponent(currency))
    if not minor.is_finite() or minor != minor.to_integral_value():
        raise ValueError(f"{amount} has more decimals than {currency}, which has {exponent(currency)}.")
    return int(minor)


def show(amount: int, currency: str) -> str:
    return f"{currency} {to_major(amount, currency):,f}"


def show_signed(amount: int, currency: str) -> str:
    """As part of a sum, with any minus in front."""
    return "\N{MINUS SIGN}" * (amount < 0) + show(abs(amount), currency)


def by_currency(text: str) -> dict[str, int]:
    """Reads amounts such as "EUR 500, JPY 80000". Raises ValueError."""
    amounts: dict[str, int] = {}
    for part in filter(None, map(str.strip, text.upper().split(","))):
        found = re.fullmatch(r"([A-Z]{3})\s*([0-9]{1,15}(?:\.([0-9]+))?)", part)
        if not found or found[1] not in currencies() or found[1] in amounts or len(found[3] or "") > exponent(found[1]):
            raise ValueError("Write each currency once, with no thousands separator, as in EUR 1500, USD 99.50")
        amounts[found[1]] = to_minor(Decimal(found[2]), found[1])
    return amounts


def share(amount: int, part: int, whole: int) -> int:
    """The same fraction of the amount as the part is of the whole, with a half rounded up."""
    return (2 * amount * part + whole) // (2 * whole)


def spread(amount: int, weights: Sequence[int]) -> list[int]:
    """Divide in proportion to the weights, so that the parts add up exactly. The largest remainders round up."""
    if not amount:
        return [0] * len(weights)
    whole = sum(weights)
    shares = [amount * weight // whole for weight in weights]
    by_remainder = sorted(range(len(weights)), key=lambda at: -(amount * weights[at] % whole))
    for at in by_remainder[: amount - sum(shares)]:
        shares[at] += 1
    return shares
