"""An order's payment link. It is ours and not the provider's, whose pages may not last until the deadline."""

from django.conf import settings
from django.core.signing import Signer


def _signer() -> Signer:
    return Signer(salt="orders.links", sep=".")


def payment_url(order_id: int) -> str:
    return f"{settings.PUBLIC_URL}/pay/{_signer().sign(str(order_id))}/"


def order_id(token: str) -> int:
    """Raises BadSignature."""
    return int(_signer().unsign(token))
