"""Procrastinate with a lock for each key, which keeps a key's jobs in order. Its task stores nothing, unlike ours."""

import asyncio
from collections import defaultdict

import psycopg
from procrastinate import App, PsycopgConnector

from benchmarks.harness import arate, require
from benchmarks.sizes import CALLERS, KEYS, LETTERS


async def _measure(url: str, connection: psycopg.Connection) -> float:
    app, handled = App(connector=PsycopgConnector(conninfo=url, max_size=CALLERS + 4)), defaultdict(list)

    @app.task(name="add")
    async def add(key: int, number: int) -> None:
        handled[key].append(number)

    async with app.open_async():
        await app.schema_manager.apply_schema_async()
        for number in range(LETTERS):
            await add.configure(lock=str(number % KEYS)).defer_async(key=number % KEYS, number=number)
        connection.execute("analyze")
        speed = await arate(LETTERS, app.run_worker_async(concurrency=CALLERS, wait=False))
    in_order = sum(numbers == list(range(key, LETTERS, KEYS)) for key, numbers in handled.items())
    succeeded = connection.execute("select from procrastinate_jobs where status = 'succeeded'").rowcount
    require((in_order, succeeded), (KEYS, LETTERS), "(keys in order, jobs succeeded)")
    return speed


def measure(url: str, name: str) -> float:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("drop schema public cascade; create schema public")
        return asyncio.run(_measure(url, connection))
