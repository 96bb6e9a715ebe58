"""Works off the queues, as Celery tasks. The rows are the truth, so a task that is lost or repeated changes nothing."""
