"""The outside work that orders declare. Each is run by the module that names itself its `runner`."""

from dataclasses import dataclass
from typing import Literal

from actors import Job

MailKind = Literal["payment_request", "reminder", "paid", "shipped", "cancelled", "refund"]


@dataclass(frozen=True)
class SendMail(Job, name="mail"):
    """It holds no address or text, so the outbox holds nothing personal."""

    max_attempts = 20

    kind: MailKind
    shipment: int | None = None
    amount: int | None = None


@dataclass(frozen=True)
class AllocateStock(Job, name="allocate_stock"):
    """Offer these SKUs to the orders that are held for stock."""

    skus: list[str]
