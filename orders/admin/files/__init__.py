"""Uploads, downloads, and the payments that a file could not place."""
