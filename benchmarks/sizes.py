"""How much work the actor cases do. Both sides of a comparison read it here."""

CALLERS = 16
KEYS = 100
#: Asks for each of the callers, and for a caller that is alone.
ASKS_EACH, ASKS_ALONE = 500, 1000
JOBS = 30_000
LETTERS = 3000
#: The tracked SKUs that a shop's real work draws on.
SKUS = 50
