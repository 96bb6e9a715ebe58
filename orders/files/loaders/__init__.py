"""Sends what a file says through the write path."""
