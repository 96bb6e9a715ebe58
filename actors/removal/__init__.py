"""Deleting an actor, or erasing some of its fields, together with the copies that the engine keeps."""

from actors.removal.deleting import delete
from actors.removal.erasing import erase

__all__ = ["delete", "erase"]
