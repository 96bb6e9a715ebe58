"""Imported at start, for the job runners and the receiver that these modules declare."""

from orders.channels import desk, polling, stock, writing

__all__ = ["desk", "polling", "stock", "writing"]
