"""The links that a customer is mailed: to their order's page, and to pay.

The payment link is ours and not the provider's, whose pages may not last until the deadline.

A link is the order's id and a signature of its random token. An id may come again after a restore. A token cannot.
"""

import re

from django.conf import settings
from django.core.signing import BadSignature, Signer

PATTERN = re.compile(r"([0-9]{1,18})\.([A-Za-z0-9_-]+)")
#: Providers and API clients see the payment link, so it must not open the order's page.
_TO_PAY, _TO_SEE = "orders.links", "orders.links.order"


def _signer(salt: str) -> Signer:
    return Signer(salt=salt, sep=".")


def payment_url(order_id: int, token: str) -> str:
    return f"{settings.PUBLIC_URL}/pay/{order_id}.{_signer(_TO_PAY).signature(token)}/"


def order_url(order_id: int, token: str, email: str) -> str:
    return f"{settings.PUBLIC_URL}/order/{order_id}.{_signer(_TO_SEE).signature(_claim(order_id, token, email))}/"


def opens_order(signature: str, order_id: int, token: str, email: str) -> bool:
    return signs(signature, _claim(order_id, token, email), _TO_SEE)


def _claim(order_id: int, token: str, email: str) -> str:
    """With the address, so that correcting a mistyped one closes the link that a stranger was sent."""
    return f"{order_id} {token} {email.lower()}"


def signs(signature: str, value: str, salt: str = _TO_PAY) -> bool:
    try:
        _signer(salt).unsign(f"{value}.{signature}")
    except BadSignature:
        return False
    return True
