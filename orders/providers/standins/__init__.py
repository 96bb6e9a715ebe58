"""Imitations of Stripe and EasyPost for the real SDKs to talk to, in the demo and in tests. They bind loopback only."""

from orders.providers.standins.easypost import EasyPostStandIn
from orders.providers.standins.server import Faults
from orders.providers.standins.stripe import StripeStandIn

__all__ = ["EasyPostStandIn", "Faults", "StripeStandIn"]
