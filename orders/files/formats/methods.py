"""Payment methods as files write them."""

import re
from collections.abc import Collection

from orders.files.parsing.layout import simplified
from orders.text import fold

_LONGEST = 50
#: The rules treat cash on delivery in their own way, so it must not come in under another name.
_ON_DELIVERY = ("cod", "cashondeliverycod")
#: Words in the name of a storefront's gateway, and the method that it is.
_GATEWAYS = {
    "cash on delivery": "cash_on_delivery",
    "bank deposit": "transfer",
    "bank transfer": "transfer",
    "bacs": "transfer",
    "invoice": "invoice",
    "shopify payments": "card",
    "woocommerce payments": "card",
    "stripe": "card",
    "credit card": "card",
    "paypal": "paypal",
    "ppcp": "paypal",
}


def set_up_as(text: str, known: Collection[str]) -> str:
    """The one of the shop's methods that it means, if any."""
    return text if text in known else next((name for name in known if simplified(name) == simplified(text)), "")


def of_gateway(gateway: str, known: Collection[str]) -> str:
    usual = next((ours for theirs, ours in _GATEWAYS.items() if theirs in gateway.lower().replace("_", " ")), "")
    return set_up_as(gateway, known) or usual or name_of(gateway, known)


def name_of(text: str, known: Collection[str]) -> str:
    """History may have methods that the shop has not set up. Those get a name that is made from the text."""
    if name := set_up_as(text, known):
        return name
    if simplified(text) in _ON_DELIVERY:
        return "cash_on_delivery"
    return re.sub(r"[^a-z0-9_-]+", "_", fold(text).replace(" - ", " "))[:_LONGEST].strip("_-") or "other"
