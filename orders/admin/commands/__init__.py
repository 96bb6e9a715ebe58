"""Forms for commands, and how they are sent to one order or to many."""
