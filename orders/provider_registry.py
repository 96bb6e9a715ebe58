"""The providers by name. An app adds its own in `ready`. They are dotted paths, since SDKs are slow to import."""

PAYMENT_PROVIDERS = {"stripe": "orders.providers.stripe.Stripe"}
TRACKING_PROVIDERS = {"easypost": "orders.providers.easypost.EasyPost"}


def known() -> dict[str, str]:
    return PAYMENT_PROVIDERS | TRACKING_PROVIDERS


def choices() -> list[tuple[str, str]]:
    return [(name, path.rpartition(".")[2]) for name, path in known().items()]
