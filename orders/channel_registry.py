"""The kinds of store by name. An app adds its own in `ready`. They are dotted paths, imported when first used."""

from typing import Any

from django.utils.module_loading import import_string

KINDS: dict[str, str] = {
    "woocommerce": "orders.channels.woocommerce.store.WooCommerce",
    "shopify": "orders.channels.shopify.store.Shopify",
}


def connector(kind: str) -> Any:
    """The kind's subclass of `channels.base.Store`."""
    return import_string(KINDS[kind])


def choices() -> list[tuple[str, str]]:
    return [(kind, path.rpartition(".")[2]) for kind, path in KINDS.items()]
