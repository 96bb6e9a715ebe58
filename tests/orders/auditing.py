"""The audit, for tests that run it after every step."""

from functools import cache

from actors import Statement, query
from actors.audit import engine_checks
from orders.services import audit


@cache
def _any_fault():
    checks = " or ".join(f"exists({check.query})" for check in (*engine_checks(), *audit.CHECKS))
    return Statement("any_fault", f"select to_json({checks})", bool)


def faults():
    """The same checks as one prepared statement, since planning them takes far longer than running them."""
    return list(audit.audit()) if query(_any_fault()()) else []
