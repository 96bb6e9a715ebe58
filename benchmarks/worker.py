"""A Celery worker as `up` runs it, on a queue of its own. With arguments, it has only the duties that they name."""

import sys
from uuid import uuid4

if __name__ == "__main__":
    from config import celery  # isort: skip  It sets Django up.
    from actors.workers.lanes import duties
    from config.runtime import roles

    for task in duties.keys() - (sys.argv[1:] or duties):
        del duties[task]
    celery.app.conf.task_default_queue = uuid4().hex
    roles.run("worker")
