"""How long start-up takes with 5,000 open asks, beside a flock that has none."""

import asyncio
import sys
import tempfile
import time
from asyncio.subprocess import PIPE, STDOUT
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from statistics import median

import uvloop

from bench.rig import CROWS, bus_of, crows_up, nats_of, process, table, todo, whole_process
from crows_cli.home import Home
from crows_shared.log import snapshots
from crows_shared.protocol.views import Answers, ListOrder, Post

ROUNDS = 9
TARGET = 1.2
PER_LIST = 500


async def fill(folder, asks):
    """Outputs that wait for the owner: each holds an open job with its work and its verdict."""
    async with crows_up({"CROWS_FLOCK_CAP": 64}, folder) as owner:
        await owner.post("lobby", Post(text="Good morning"))
        lists = []
        for start in range(0, asks, PER_LIST):
            items = todo(min(asks, start + PER_LIST), ["solo"])[start:]
            lists.append((await owner.run_list(ListOrder(text="".join(f"- {i}\n" for i in items)))).id)
        for _ in range(2):
            for id in lists:
                while not (await owner.progress(id, after=2**61, wait=30)).settled:
                    pass
            if plans := [ask.id for ask in (await owner.asks()).asks if ask.kind == "plan"]:
                await owner.answer(Answers(plans, "y"))
        assert (await owner.status()).open_asks == asks
        async with bus_of(owner) as bus:  # the gateway publishes a snapshot within half a minute
            length = (await bus.stream_info())["state"]["last_seq"]
            while snapshots.thaw(await snapshots.latest(bus)).position < length:
                await asyncio.sleep(1)


@asynccontextmanager
async def serving(service, home, url):
    """`crows serve`, from when it has said that it is ready."""
    settings = {
        "CROWS_NATS_URL": url,
        "CROWS_NATS_PASSWORD": home.secret(service),
        "CROWS_TOKEN": home.secret("token"),
        "CROWS_HOME": home.path,
    }
    serve = (*CROWS, "serve", service, "--port", "0")
    async with process(*serve, settings=settings, stdout=PIPE, stderr=STDOUT) as child:
        while b"Ready, at record" not in (line := await child.stdout.readline()):
            assert line, f"{service} ended"
        yield


async def until_entered(context):
    started = time.perf_counter()
    async with context:
        return time.perf_counter() - started


async def command(name, folder):
    return (await whole_process(*CROWS, name, cwd=folder))[0]


async def row(name, seconds, flocks):
    """The flocks take turns, and the first round only warms the caches."""
    took = [[await seconds(flock) * 1000 for flock in flocks] for _ in range(1 + ROUNDS)][1:]
    ratio = median(full / empty for empty, full in took)
    return [name, *map(median, zip(*took, strict=True)), ratio, "met" if ratio <= TARGET else "missed"]


async def measure(folders):
    yield await row("`crows trust` on a private flock, whole process", partial(command, "trust"), folders)
    yield await row("`crows up` until it answers", lambda f: until_entered(crows_up({}, f)), folders)
    async with AsyncExitStack() as stack:
        homes = [Home(Path(folder) / ".crows") for folder in folders]
        flocks = [(home, await stack.enter_async_context(nats_of(home))) for home in homes]
        for service, source in (
            ("gateway", "its archive"),
            ("boss", "the snapshot"),
            ("sentry", "the snapshot"),
        ):
            name = f"`crows serve {service}` until it is ready, from {source}"
            yield await row(name, lambda flock, s=service: until_entered(serving(s, *flock)), flocks)
    async with crows_up({}, folders[0]), crows_up({}, folders[1]):
        yield await row(
            "`crows status` on a flock that is up, whole process", partial(command, "status"), folders
        )


async def main(asks=5000):
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as full:
        await asyncio.gather(fill(empty, 0), fill(full, asks))
        rows = [each async for each in measure((empty, full))]
    table(["Milliseconds", "No asks", f"{asks:,} asks", "Ratio", f"Within {TARGET}"], *rows)


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
