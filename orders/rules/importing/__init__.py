"""Records an order that comes with a past."""
