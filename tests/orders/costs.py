"""What a piece of work costs, in measures that a busy machine does not change."""

import gc
import sys
import tracemalloc

from tests.actors.cast import sql


def peak_bytes(work):
    gc.collect()
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def lines_run(work):
    """Of Python, on this thread. Each round of a loop or comprehension counts."""
    count, before = 0, sys.gettrace()

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return count


def rows_read(table, work):
    """From the table or any of its indexes. It must be called in a transaction."""
    counting = f"""select sum(pg_stat_get_xact_tuples_returned(oid)) from pg_class where oid = '{table}'::regclass
                   or oid in (select indexrelid from pg_index where indrelid = '{table}'::regclass)"""
    ((before,),) = sql(counting)
    work()
    return sql(counting)[0][0] - before
