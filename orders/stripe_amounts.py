"""Stripe's units and limits, from docs.stripe.com/currencies. Handlers read this, so it does not import the SDK."""

from decimal import Decimal

from orders import money

#: Where Stripe counts in other units than ISO 4217.
_EXPONENTS = {"ISK": 2, "UGX": 2, "MGA": 0}

#: The least charge, in Stripe's units. In any other currency it depends on the account, and only Stripe can tell.
MINIMUMS = {"AED": 200, "CZK": 1500, "DKK": 250, "GBP": 30, "HKD": 400, "HUF": 17_500, "MXN": 1000, "MYR": 200}
MINIMUMS |= {"NOK": 300, "PLN": 200, "RON": 200, "SEK": 300, "THB": 1000}
MINIMUMS |= dict.fromkeys(["ARS", "AUD", "BRL", "CAD", "CHF", "COP", "EUR", "IDR", "ILS", "INR", "JPY"], 50)
MINIMUMS |= dict.fromkeys(["KRW", "NZD", "PHP", "RUB", "SGD", "USD", "ZAR"], 50)

#: How many digits every payment method takes, where that is more than eight.
_DIGITS = {"IDR": 12, "COP": 10, "INR": 9}


def to_stripe(amount: int, currency: str) -> int:
    """Raises ValueError for an amount that is finer than Stripe counts."""
    exponent = _EXPONENTS.get(currency, money.exponent(currency))
    theirs = money.to_major(amount, currency).scaleb(exponent)
    if theirs % 1:
        raise ValueError(f"Stripe takes no fractions of {currency}.")
    if exponent == 3 and theirs % 10:
        raise ValueError(f"Stripe takes {currency} only in steps of 0.010.")
    return int(theirs)


def from_stripe(amount: int, currency: str) -> int:
    currency = currency.upper()
    return money.to_minor(Decimal(amount).scaleb(-_EXPONENTS[currency]), currency) if currency in _EXPONENTS else amount


def check_charge(amount: int, currency: str) -> None:
    """Raises ValueError if Stripe is known not to charge this amount."""
    theirs, least, digits = to_stripe(amount, currency), MINIMUMS.get(currency, 1), _DIGITS.get(currency, 8)
    if theirs < least:
        raise ValueError(f"Stripe takes no less than {money.show(from_stripe(least, currency), currency)}.")
    if theirs >= 10**digits:
        raise ValueError(f"Stripe takes only less than {money.show(from_stripe(10**digits, currency), currency)}.")
