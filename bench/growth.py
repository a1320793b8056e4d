"""Whether anything costs more as the log, a list or the roster grows."""

import asyncio
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from statistics import median

import uvloop

from bench.rig import CROWS, crows_up, fly, megabytes, stand_in, table, timed, todo, whole_process
from crows_shared.protocol.views import Enrolment, Post

ITEMS = ("Write a note on topic {}", "Plan the launch of topic {}", "Compare two takes on topic {}")
COMMANDS = ("trust", "log", "budget", "digest", "review --json", "replay --threshold 0.8")
ROUTES = (
    "/nests/lobby/messages?before=1000000000",
    "/nests/lobby/messages?after=5000",
    "/nests",
    "/crows",
    "/asks",
    "/reviews",
    "/lists?limit=2",
    "/trust",
    "/log",
    "/budget",
    "/status",
    "/digest",
    "/replay?threshold=0.8",
)


async def fill(folder, events):
    """A log as use would leave it: lists on the mock brain, and talk in the lobby."""
    async with crows_up({"CROWS_FLOCK_CAP": 64}, folder) as owner:
        while (await owner.log(1)).log[-1]["seq"] < events:
            await fly(owner, [ITEMS[n % 3].format(n) for n in range(60)])
            await asyncio.gather(
                *(owner.post("lobby", Post(text=f"Note {n} for the lobby")) for n in range(60))
            )


async def side_by_side(actions, times):
    """The median of each action, taking turns so that a busy moment falls on all alike."""
    took = [[median(await timed(action, 1)) for action in actions] for _ in range(times)]
    return [median(each) for each in zip(*took, strict=True)]


async def log_size(folders):
    for command in COMMANDS:
        runs = [lambda f=f, c=command: whole_process(*CROWS, *c.split(), cwd=f) for f in folders]
        yield f"`crows {command}`, ms", await side_by_side(runs, 5)
    async with AsyncExitStack() as stack:
        owners, starts = [], []
        for folder in folders:
            started = time.perf_counter()
            owners.append(await stack.enter_async_context(crows_up({}, folder)))
            starts.append((time.perf_counter() - started) * 1000)
        yield "`crows up` until it answers, ms", starts
        yield (
            "A post, ms",
            await side_by_side([lambda o=o: o.post("lobby", Post(text="caw")) for o in owners], 300),
        )
        for route in ROUTES:
            yield (
                f"`GET /api{route}`, ms",
                await side_by_side([lambda o=o, r=route: o.get(r, object) for o in owners], 30),
            )
        yield "Memory with NATS after all that, MB", [megabytes(owner.pid) for owner in owners]


async def list_length():
    async with stand_in() as api, crows_up(api.settings | {"CROWS_FLOCK_CAP": 64}) as owner:
        await fly(owner, todo(30))
        took = [[await fly(owner, todo(n)) / n * 1000 for n in (200, 2000)] for _ in range(3)]
    return [median(each) for each in zip(*took, strict=True)]


async def roster_size():
    async with crows_up({}) as few, crows_up({}) as many:
        for owner, count in ((few, 10), (many, 1000)):
            for n in range(count):
                await owner.post("lobby", Post(text=f"create nest n{n}", to="Boss"))
                await owner.enrol(Enrolment(f"Crow{n}", (f"n{n}",)))
        post = Post(text="caw", author="Crow7")
        return await side_by_side([lambda: few.post("n7", post), lambda: many.post("n7", post)], 1000)


def with_ratio(name, pair):
    return [name, *map(float, pair), pair[1] / pair[0]]


async def main(large=1_000_000):
    table(
        ["", "Small", "Large", "Ratio"],
        with_ratio("An item in a list of 200, and of 2,000, ms", await list_length()),
        with_ratio("A post with 10 crows and nests, and with 1,000, ms", await roster_size()),
    )
    with tempfile.TemporaryDirectory() as young, tempfile.TemporaryDirectory() as old:
        await fill(young, 10_000)
        await fill(old, large)
        rows = [with_ratio(*row) async for row in log_size((young, old))]
        table(["", "10,000 events", f"{large:,}", "Ratio"], *rows)


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
