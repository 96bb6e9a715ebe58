"""What we leave on an order, to know our own writes when they come back. WooCommerce has no idempotency keys."""

import re
from datetime import datetime

import msgspec

#: On a refund or a fulfilment.
KEY = "_orderkeep_key"
#: On a refund that we made for an order that was not cancelled.
ORDER_GOES_ON = "_orderkeep_order_goes_on"
#: On an order that we completed. Its value is `UNPAID` if the store had no money for it.
COMPLETED, UNPAID = "_orderkeep_completed", "unpaid"
#: On an order, followed by a parcel's key. Its value is a `SentParcel`.
PARCEL = "_orderkeep_parcel_"

_REASON = re.compile(r"Orderkeep (\S+)( \(paid separately\))?")


class SentParcel(msgspec.Struct):
    at: datetime
    #: Pairs of a line and its units. PHP would turn an empty object into a list.
    units: list[tuple[str, int]]
    carrier: str
    tracking_number: str


def reason_for(key: str, through_gateway: bool) -> str:
    """WooCommerce saves a refund with its reason, calls the gateway, mails, and only then adds the metadata.

    So if PHP is slow or dies on the way, the reason alone shows that the refund is ours.
    """
    return f"Orderkeep {key}" if through_gateway else f"Orderkeep {key} (paid separately)"


def in_reason(reason: str) -> tuple[str, bool]:
    """The key, and whether the gateway was to pay."""
    found = _REASON.fullmatch(reason)
    return (found[1], not found[2]) if found else ("", False)
