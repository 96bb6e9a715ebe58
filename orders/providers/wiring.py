"""Imported at start, for the job runners, the projection and the receiver that these modules declare."""

from orders.providers import checkouts, deadlines, identifying, inbox, refunds, trackers

__all__ = ["checkouts", "deadlines", "identifying", "inbox", "refunds", "trackers"]
