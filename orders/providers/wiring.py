"""Imported at start, for the job runners, the projection and the receiver that these modules declare."""

from orders.providers import checkouts, inbox, refunds, trackers

__all__ = ["checkouts", "inbox", "refunds", "trackers"]
