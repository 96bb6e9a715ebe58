"""Shopify has a refund for money that goes back, and also for what an edit or a cancellation takes off."""

import re
from datetime import datetime, timedelta

from orders.channels.shopify.client import Json

#: A refund's note is the only place on it that keeps a key of ours. Customers do not see it.
NOTE = "Orderkeep refund {}"
#: A cancellation is a job, whose steps are this close together.
_WITH_THE_CANCELLATION = timedelta(minutes=1)


def key_of(refund: Json) -> str:
    return found[1] if (found := re.fullmatch(NOTE.format(r"(\S+)"), refund["note"] or "")) else ""


def payouts_of(order: Json, refund: Json) -> list[Json]:
    paid = [one for one in order["transactions"] if one["kind"] in ("SALE", "CAPTURE") and one["status"] == "SUCCESS"]
    payments = [{"id": one["id"]} for one in paid]
    return [one for one in refund["transactions"] if one["kind"] == "REFUND" or one["parentTransaction"] in payments]


def is_empty(order: Json, refund: Json) -> bool:
    """It pays nothing back, and is none of ours."""
    return not (payouts_of(order, refund) or key_of(refund))


def is_of_the_cancellation(order: Json, refund: Json) -> bool:
    if not (order["cancelledAt"] and is_empty(order, refund)):
        return False
    apart = datetime.fromisoformat(refund["createdAt"]) - datetime.fromisoformat(order["cancelledAt"])
    return abs(apart) <= _WITH_THE_CANCELLATION


def is_agreed_as_one(order: Json, refund: Json) -> bool:
    """An agreement says that it was made as a refund, and so not by an edit."""
    return any(one.get("refund") == {"id": refund["id"]} for one in order["agreements"])
