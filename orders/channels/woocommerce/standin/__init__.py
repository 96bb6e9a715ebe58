"""An imitation of a WooCommerce store, for the demo and the tests. It binds loopback only."""

from orders.channels.woocommerce.standin.acts import WooCommerceStandIn

__all__ = ["WooCommerceStandIn"]
