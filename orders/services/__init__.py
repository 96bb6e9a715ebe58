"""Work that spans orders or runs outside a handler, for the entrances and the workers to call."""
