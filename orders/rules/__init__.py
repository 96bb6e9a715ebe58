"""The arithmetic behind the order's handlers. Nothing here touches the database or the network."""
