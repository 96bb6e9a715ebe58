"""Orderkeep beside its alternatives, in one run on one server. docs/performance.md has the method."""
