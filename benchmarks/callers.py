"""Drives our actors and casty's alike."""

import asyncio
from collections.abc import Awaitable, Callable

from benchmarks.harness import arate, require
from benchmarks.sizes import ASKS_EACH, CALLERS


async def ask_together(add_one: Callable[[int], Awaitable[int]], keys: int) -> tuple[float, int]:
    """Callers go round new counters, each waiting for its reply. Gives the rate, and what every counter now holds."""
    replies: list[list[int]] = [[await add_one(key)] for key in range(keys)]  # Starts them, off the clock.

    async def caller(first: int) -> None:
        for number in range(first, CALLERS * ASKS_EACH, CALLERS):
            replies[number % keys].append(await add_one(number % keys))

    speed = await arate(CALLERS * ASKS_EACH, asyncio.gather(*map(caller, range(CALLERS))))
    total = CALLERS * ASKS_EACH // keys + 1
    require(sum(sorted(got) == list(range(1, total + 1)) for got in replies), keys, "the counters that replied in turn")
    return speed, total
