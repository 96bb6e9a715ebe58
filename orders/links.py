"""An order's payment link. It is ours and not the provider's, whose pages may not last until the deadline.

A link is the order's id and a signature of its random token. An id may come again after a restore. A token cannot.
"""

from django.conf import settings
from django.core.signing import BadSignature, Signer


def _signer() -> Signer:
    return Signer(salt="orders.links", sep=".")


def payment_url(order_id: int, token: str) -> str:
    return f"{settings.PUBLIC_URL}/pay/{order_id}.{_signer().signature(token)}/"


def signs(signature: str, value: str) -> bool:
    try:
        _signer().unsign(f"{value}.{signature}")
    except BadSignature:
        return False
    return True
