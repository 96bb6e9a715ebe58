"""Works off the queues, as Celery tasks. The rows are the truth, so a task that is lost or repeated changes nothing."""

from actors.workers.lanes import add_duty
from actors.workers.shares import fair_share

__all__ = ["add_duty", "fair_share"]
