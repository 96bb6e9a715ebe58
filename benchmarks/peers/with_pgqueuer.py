"""pgqueuer with its default, fully logged tables, on asyncpg and uvloop as its own command runs it."""

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Job, Queries, QueueManager
from pgqueuer.domain.types import QueueExecutionMode

from benchmarks.harness import arate, require
from benchmarks.sizes import JOBS


async def _measure(url: str) -> float:
    connection = await asyncpg.connect(url)
    queries, runs = Queries(AsyncpgDriver(connection)), []
    await queries.install()
    await queries.enqueue(["nothing"] * JOBS, [None] * JOBS, [0] * JOBS)
    await connection.execute("analyze")
    manager = QueueManager(queries)

    @manager.entrypoint("nothing")
    async def nothing(job: Job) -> None:
        runs.append(job.id)

    speed = await arate(JOBS, manager.run(batch_size=1000, mode=QueueExecutionMode.drain))
    require((len(runs), await connection.fetchval("select count(*) from pgqueuer")), (JOBS, 0), "(run, left)")
    await queries.uninstall()
    await connection.close()
    return speed


def measure(url: str, name: str) -> float:
    return uvloop.run(_measure(url))
