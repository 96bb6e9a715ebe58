"""Outgoing webhooks: `queueing` makes jobs from the feed, `delivery` signs and logs them, `transport` sends them."""
