"""Returns, from the request to the refund or the order that replaces their goods."""
