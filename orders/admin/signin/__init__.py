"""Signing in: the second step, and passwords."""
