"""What a search costs as history grows. The worst case is a word that is nowhere: it reads every message."""

import random
import tempfile
import time
from pathlib import Path
from statistics import median

import uvloop

from bench.page import prose
from bench.rig import ROOMY, table
from crows_shared.protocol.events import Posted
from tests.support.flock import open_flock

SIZES = (10_000, 100_000)
QUERIES = {"A common word": "river", "A word that is nowhere": "heron", "One of each": "river heron"}


async def cpu_ms(action):
    before = time.thread_time()
    await action()
    return (time.thread_time() - before) * 1000


async def main():
    chance, made, columns = random.Random(1), 0, []
    with tempfile.TemporaryDirectory() as scratch:
        async with open_flock(Path(scratch) / ".crows", ROOMY) as flock:
            for size in SIZES:
                for start in range(made, size, 500):
                    posts = (
                        Posted(f"m{n}", "lobby", "Bran", "say", prose(chance))
                        for n in range(start, start + 500)
                    )
                    await flock.gateway.service.record([[post] for post in posts])
                made = size
                await flock.quiet()
                columns.append(
                    [
                        median([await cpu_ms(lambda q=q: flock.owner.search(q)) for _ in range(5)])
                        for q in QUERIES.values()
                    ]
                )
    table(("CPU, ms", *(f"{size:,} messages" for size in SIZES)), *zip(QUERIES, *columns, strict=True))


if __name__ == "__main__":
    uvloop.run(main())
