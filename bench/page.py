"""How fast the page's views are on a long log, and what open streams cost a post."""

import asyncio
import os
import random
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median

import aiohttp
import uvloop

from bench.rig import ROOMY, crows_up, table, timed
from crows_cli.home import Home
from crows_shared import signin
from crows_shared.protocol.events import Posted
from crows_shared.protocol.views import Post
from crows_shared.state.roster import STARTING_CROWS
from tests.support.flock import open_flock

MESSAGES = 100_000
STREAMS = 200
VIEW_MS = 100
ITEMS = ("Write a note on topic {}", "Plan the launch of topic {}", "Compare two takes on topic {}")
WORDS = [
    "the",
    "a",
    "crow",
    "nest",
    "wing",
    "**bright**",
    "stone",
    "river",
    "`code`",
    "morning",
    "finds",
    "keeps",
    "under",
    "*quiet*",
    "plan",
]


def prose(chance):
    """Markdown of 20 to 200 words, never the same twice."""
    lines = (" ".join(chance.choices(WORDS, k=20)) for _ in range(chance.randint(1, 10)))
    return "\n\n- ".join(lines)


async def fill(folder):
    """Talk in the lobby, 500 finished items, and a full inbox. Returns the paths to measure."""
    chance, crows = random.Random(1), list(STARTING_CROWS)
    async with open_flock(folder / ".crows", ROOMY | {"CROWS_FLOCK_CAP": 64}) as flock:
        for start in range(0, MESSAGES, 500):
            batch = range(start, start + 500)
            await flock.gateway.service.record(
                [[Posted(f"m{n}", "lobby", chance.choice(crows), "say", prose(chance))] for n in batch]
            )
        for run in range(6):
            text = "\n".join(f"- {ITEMS[n % 3].format(n)}" for n in range(100))
            report = await flock.fly(text, key=str(run), yes=run < 5)
        await flock.answer("plan")
    fixed = ["/", "/unreviewed", "/digest", "/lists", "/nests", "/flock", "/replay?threshold=0.8", "/budgets"]
    return [*fixed, f"/lists/{report.id}", f"/nests/{report.id}", f"/threads/{report.items[2].id}"]


def cpu_ms(pid):
    """What a process has used so far (Linux). Unlike the clock, it is not stretched by a busy machine."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) * 1000 / os.sysconf("SC_CLK_TCK")


async def views(session, paths, pid):
    async def fetch(path):
        async with session.get(path) as reply:
            await reply.read()

    unseen = iter(range(1000, MESSAGES, 1000))
    actions = {f"`{path}`": lambda path=path: fetch(path) for path in paths}
    actions["Older pages of the lobby, each new"] = lambda: fetch(f"/nests/lobby?before={next(unseen)}")
    rows = []
    for name, action in actions.items():
        (first,) = await timed(action, 1)
        before, later = cpu_ms(pid), await timed(action, 30)
        cpu = (cpu_ms(pid) - before) / len(later)
        rows.append((name, first, median(later), max(later), cpu, median(later) / VIEW_MS))
    columns = ("First, ms", "Median, ms", "Worst, ms", "Server CPU, ms", f"Median ÷ {VIEW_MS} ms")
    table((f"View, {MESSAGES:,} messages", *columns), *rows)


async def posting(owner, session, path, streams):
    """Milliseconds a post, one after another, while `streams` readers follow `path`."""

    async def read(reply):
        async for _ in reply.content.iter_any():
            pass

    async with AsyncExitStack() as stack:
        readers = []
        for _ in range(streams):
            readers.append(asyncio.create_task(read(await stack.enter_async_context(session.get(path)))))
        took = await timed(lambda: owner.post("lobby", Post(text="caw")), 400)
        assert not any(reader.done() for reader in readers), "a stream ended"
        for reader in readers:
            reader.cancel()
    return sum(took) / len(took)


async def streams(owner, sessions):
    rows = []
    for path, session in sessions.items():
        turns = [[await posting(owner, session, path, count) for count in (0, STREAMS)] for _ in range(9)]
        alone, followed = map(median, zip(*turns, strict=True))
        rows.append((f"`{path}`", alone, followed, median(after / before for before, after in turns)))
    table(("Stream", "A post, ms", f"With {STREAMS} open, ms", "Ratio (target 1.5)"), *rows)


def client(url):
    return aiohttp.ClientSession(url, raise_for_status=True, connector=aiohttp.TCPConnector(limit=0))


async def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        paths = await fill(folder)
        token = Home(folder / ".crows").secret("token")
        async with crows_up({}, folder) as owner, client(owner.url) as browser, client(owner.url) as script:
            browser.headers["X-Crows-Key"] = signin.issue("key", token, time.time())
            script.headers["Authorization"] = f"Bearer {token}"
            await views(browser, paths, owner.pid)
            await streams(owner, {"/live": browser, "/api/events": script})


if __name__ == "__main__":
    uvloop.run(main())
