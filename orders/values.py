"""The kinds of value that messages hold. Every entrance checks its input against these limits."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from orders.money import LARGEST_AMOUNT

MOST_LINES = 10_000
#: A time outside these is a mistake, or some system's stand-in for none, and no calendar could show it in every zone.
YEARS = range(1901, 2200)
MOST_UNITS = 10**9
LARGEST_ID = 2**63 - 1


def _text(least: int, most: int, pattern: str, must: str, **extra: object) -> Meta:
    # In Python, `$` would let a final newline through.
    return Meta(
        min_length=least or None, max_length=most, pattern=rf"^{pattern}(?![\s\S])", extra={"must": must, **extra}
    )


_VISIBLE, _PRINTABLE = r"[^\x00-\x20\x7f]", r"[^\x00-\x1f\x7f]"
_MAILBOX = r'[^\x00-\x20\x7f@<>()\[\],;:"\\]+'

Key = Annotated[
    str, _text(1, 200, f"{_VISIBLE}({_PRINTABLE}*{_VISIBLE})?", "It must be one line, with no space at either end.")
]
Short = Annotated[str, _text(0, 255, f"{_PRINTABLE}*", "It must be one line, without control characters.")]
Name = Annotated[str, _text(0, 1000, r"[^\x00]*", "It must not contain NUL.")]
Reason = Annotated[str, _text(1, 10_000, r"\s*[^\s\x00][^\x00]*", "It must not be blank or contain NUL.", long=True)]
Email = Annotated[str, _text(0, 254, f"({_MAILBOX}@{_MAILBOX})?", "It must be one e-mail address.")]
Currency = Annotated[str, _text(3, 3, "[A-Za-z]{3}", "It must be an ISO 4217 code, such as EUR.")]
Amount = Annotated[int, Meta(ge=0, le=LARGEST_AMOUNT, description="In minor units.", extra={"money": True})]
PositiveAmount = Annotated[int, Meta(ge=1, le=LARGEST_AMOUNT, description="In minor units.", extra={"money": True})]
Count = Annotated[int, Meta(ge=0, le=MOST_UNITS)]
Quantity = Annotated[int, Meta(ge=1, le=MOST_UNITS)]
Time = Annotated[datetime, Meta(tz=True, extra={"years": YEARS})]
Note = Annotated[str, _text(0, 10_000, r"[^\x00]*", "It must not contain NUL.", long=True)]
Locale = Annotated[
    str, _text(0, 35, "([A-Za-z]{2,8}([-_][A-Za-z0-9]{1,8})*)?", "It must be a language tag, such as de or de-AT.")
]
Rate = Annotated[
    str, _text(1, 12, r"[0-9]{1,3}(\.[0-9]{1,8})?", 'It must be a percentage as text, such as "19" or "8.875".')
]
Method = Annotated[
    str, _text(1, 50, "[a-z0-9][a-z0-9_-]*", "It must be a payment method's name, such as card.", method=True)
]
LocationName = Annotated[
    str, _text(1, 200, f"{_PRINTABLE}*", "It must be the name of one of the shop's locations.", location=True)
]
#: Every shop has these, and may set up more.
BUILT_IN_METHODS = ("card", "transfer", "cash_on_delivery", "invoice")
Metadata = Annotated[
    dict[
        Annotated[str, _text(1, 100, f"{_PRINTABLE}*", "")],
        Name | Annotated[int, Meta(ge=-LARGEST_AMOUNT, le=LARGEST_AMOUNT)] | bool,
    ],
    Meta(
        max_length=100,
        description="Up to 100 keys of 100 characters. A value is text of 1,000 characters, a whole number or a flag.",
        extra={
            "must": "It must have at most 100 keys, each one line of up to 100 characters. A value must be a whole "
            "number up to 10^15, true, false, or text of up to 1,000 characters without NUL."
        },
    ),
]


def _id_in(children: str) -> Meta:
    return Meta(ge=1, le=LARGEST_ID, description=f"The id of one of the order's {children}.", extra={"child": children})


LineId = Annotated[int, _id_in("lines")]
PaymentId = Annotated[int, _id_in("payments")]
RefundId = Annotated[int, _id_in("refunds")]
ShipmentId = Annotated[int, _id_in("shipments")]
HoldId = Annotated[int, _id_in("holds")]
ReturnId = Annotated[int, _id_in("returns")]
