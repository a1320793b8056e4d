"""How long forgetting takes in a long history, and how long it holds the gateway up."""

import asyncio
import random
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import uvloop

from bench.rig import table
from crows_shared.protocol.events import Posted
from crows_shared.protocol.views import Forget, Search
from tests.support.disk import SECRET, holders
from tests.support.flock import open_flock

A_BUNDLE = 20


async def measured(name, work):
    longest = 0

    async def watch():
        nonlocal longest
        while True:
            asleep = time.perf_counter()
            await asyncio.sleep(0.001)
            longest = max(longest, time.perf_counter() - asleep)

    watching, started, spent = asyncio.create_task(watch()), time.perf_counter(), time.process_time()
    await work
    await asyncio.sleep(0.002)
    watching.cancel()
    return [name, time.process_time() - spent, time.perf_counter() - started, round(longest * 1000)]


async def fill(flock, numbers, words):
    for start in numbers[::A_BUNDLE]:
        posts = [
            Posted(f"{number:012x}", "lobby", "owner", "say", " ".join(random.choices(words, k=80)))
            for number in range(start, start + A_BUNDLE)
        ]
        await flock.gateway.commit(lambda _, posts=posts: (posts, ""))


async def main(texts=100_000):
    words = ["".join(random.choices("abcdefghijklmnop", k=random.randint(2, 9))) for _ in range(5000)]
    with tempfile.TemporaryDirectory() as folder:
        async with open_flock(Path(folder)) as flock:
            owner, pasted = (
                flock.owner,
                await flock.say(f"Why does the router at home refuse {SECRET} today?"),
            )
            await fill(flock, range(texts // 10), words)
            date = datetime.now(UTC).isoformat()
            await fill(flock, range(texts // 10, texts), words)
            rows = [
                await measured("Find", owner.find(Search(SECRET))),
                await measured("Show what goes with a message", owner.preview_forget(Forget(pasted.id))),
                await measured("Forget it", owner.forget(Forget(pasted.id))),
            ]
            assert not holders(folder)
            rows.append(await measured("Forget the oldest tenth", owner.forget(Forget(before=date))))
    table([f"{texts:,} messages", "Processor, s", "Elapsed, s", "Longest pause, ms"], *rows)


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
