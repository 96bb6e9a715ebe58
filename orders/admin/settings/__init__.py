"""A shop's settings, and its staff."""
