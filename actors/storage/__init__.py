"""How actors, their children and their queues are kept in PostgreSQL."""
