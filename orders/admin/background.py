"""The back office's work for the workers: bulk runs and uploads."""

from actors import add_duty, add_pruner
from orders.admin.commands import runs
from orders.admin.files import upload_work

add_duty("orders.bulk_runs", runs.work, lambda: runs.waiting_chunks().exists())
add_duty("orders.uploads", upload_work.work, lambda: upload_work.waiting_uploads().exists(), most_turns=2)
add_pruner(runs.prune)
add_pruner(upload_work.prune)
