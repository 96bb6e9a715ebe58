"""casty on one node with its SQL store. `durable="write"` makes a write, and so the reply, wait for the store."""

import asyncio
from dataclasses import dataclass
from uuid import uuid4

from casty import ActorSystem, Askable, Context, actor
from casty.stores import SQL

from benchmarks.callers import ask_together
from benchmarks.harness import require
from benchmarks.sizes import KEYS


@dataclass(frozen=True)
class Add(Askable[int]):
    amount: int


@actor(initial=0, durable="write")
async def tally(ctx: Context[int, Add]) -> None:
    async for msg in ctx.inbox:
        await ctx.state.set(ctx.state.value + msg.amount)
        msg.reply_to.tell(ctx.state.value)


async def _measure(url: str, keys: list[str]) -> float:
    async with SQL(url) as store:
        async with ActorSystem(store=store) as system:
            refs, one = [system.ref(tally, key) for key in keys], Add(1)
            speed, total = await ask_together(lambda key: refs[key].ask(one), len(keys))
        async with ActorSystem(store=store) as restarted:
            stored = [await restarted.ref(tally, key).ask(Add(0)) for key in keys]
    require(stored.count(total), len(keys), f"the counters at {total} after a restart")
    return speed


def measure(url: str, name: str) -> float:
    keys = [uuid4().hex for _ in range({"ask_hot_key": 1, "ask_100_keys": KEYS}[name])]
    # Its driver refuses an empty host, even when the `host` parameter names a socket and takes its place.
    return asyncio.run(_measure(url.replace("@/", "@localhost/"), keys))
