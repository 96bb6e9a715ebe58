"""Connects a shop to its stores: their orders come in, and parcels, refunds and stock go out."""
