"""How code talks to an actor: refs, asks and their replies."""
