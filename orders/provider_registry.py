"""The providers by name. An app adds its own in `ready`. They are dotted paths, since SDKs are slow to import."""

from collections.abc import Callable

from orders import money, stripe_amounts

PAYMENT_PROVIDERS = {"stripe": "orders.providers.stripe.Stripe"}
TRACKING_PROVIDERS = {"easypost": "orders.providers.easypost.EasyPost"}
#: For a payment provider, what raises ValueError for an amount and a currency that it cannot charge. It calls nobody.
AMOUNT_CHECKS: dict[str, Callable[[int, str], None]] = {"stripe": stripe_amounts.check_charge}
#: The same for a refund, which is then left to staff.
REFUND_CHECKS: dict[str, Callable[[int, str], object]] = {"stripe": stripe_amounts.to_stripe}


def can_refund(provider: str, amount: int, currency: str) -> bool:
    try:
        if provider in REFUND_CHECKS:
            REFUND_CHECKS[provider](amount, currency)
    except ValueError:
        return False
    return True


def why_not_payable(provider: str, amount: int, currency: str) -> str:
    """Empty if nothing is known against it."""
    try:
        if provider in AMOUNT_CHECKS:
            AMOUNT_CHECKS[provider](amount, currency)
    except ValueError as error:
        return f"{money.show(amount, currency)} cannot be paid by card. {error}"
    return ""


def known() -> dict[str, str]:
    return PAYMENT_PROVIDERS | TRACKING_PROVIDERS


def choices() -> list[tuple[str, str]]:
    return [(name, path.rpartition(".")[2]) for name, path in known().items()]
