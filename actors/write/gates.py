"""Keeps rows out of a state until its rollout has got that far."""

from psycopg.errors import CheckViolation

from actors.declare.registry import hosted
from actors.errors import StateNotEnabled
from actors.storage.constraints import Rules
from actors.storage.shapes import ActorRow
from actors.write.slots import Slot


def check(slot: Slot, row: ActorRow) -> None:
    """A row that is in a disabled state already may change there, and may leave."""
    status = getattr(row, "status", None)
    if (slot.type.model._meta.db_table, status) in slot.disabled and status != slot.status:
        raise StateNotEnabled(f"The state {status} is not enabled.", state=status)


def explain(error: Exception) -> Exception:
    """When the CHECK or the trigger refuses what the code allows, the code has come before its migration."""
    if isinstance(cause := error.__cause__, CheckViolation):
        for actor_type in hosted.values():
            rules = Rules.among(actor_type.model._meta.constraints) or ()
            if any(rule.name == cause.diag.constraint_name for rule in rules):
                return StateNotEnabled(f"The database does not allow this move of {actor_type.name} yet.")
    return error
