"""Turns an existing table into an actor's while its old code goes on writing. Migrations import these names."""

from actors.adoption.operations import AdoptActor, FinishAdoption

__all__ = ["AdoptActor", "FinishAdoption"]
