"""Statements for merges. Each takes an actor's address, and then the merge's name."""

from actors.storage.pipeline import Statement

_ACTOR = "actor = $1 and tenant = $2 and key = $3"

READ_CHECKPOINT = Statement(
    "read_checkpoint", f"select coalesce((select position from actors_checkpoint where {_ACTOR} and name = $4), 0)", int
)
LOCK_CHECKPOINT = Statement(
    "lock_checkpoint",
    """insert into actors_checkpoint as c (actor, tenant, key, name, position) values ($1, $2, $3, $4, 0)
       on conflict (actor, tenant, key, name) do update set position = c.position returning position""",
    int,
)
MOVE_CHECKPOINT = Statement(
    "move_checkpoint", f"update actors_checkpoint set position = $5 where {_ACTOR} and name = $4"
)
ANY_LETTER_FROM = Statement(
    "any_letter_from", f"select to_json(exists(select from actors_letter where {_ACTOR} and sender = $4))", bool
)
