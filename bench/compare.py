"""The flock beside its peers: the same calls to the same stand-in, in interleaved rounds."""

import json
import math
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import uvloop

from bench.peers.model import BATCH
from bench.rig import (
    CROWS,
    ROOMY,
    ROOT,
    bus_of,
    cpu_seconds,
    crows_up,
    fly,
    megabytes,
    stand_in,
    table,
    todo,
    whole_process,
)
from crows_shared.protocol.subjects import STREAM, TEXTS

FLOCK = "So Many Crows"
PEERS = {
    "LangGraph": "langgraph_sqlite",
    "LangGraph on our call": "langgraph_post",
    "Agent Framework": "agent_framework_memory",
    "SDK `create`": "bare",
    "Our call": "bare_post",
}
WARM_UP = todo(12)
LATENCY = 0.2


def calls(items):
    return math.ceil(len(items) / BATCH) + sum(2 if "[solo]" in item else 8 for item in items)


class Race:
    def __init__(self, api, folder):
        self.api, self.folder, self.bodies = api, Path(folder), {}

    async def record_bodies(self):
        await self.api.reset(keep_requests=True)
        async with crows_up(self.api.settings) as owner:
            await fly(owner, todo(3))
        marks = {"plans": "triage", "answers_request": "check", "disagreements": "merge"}
        for body in (await self.api.stats())["requests"]["messages"]:
            body.pop("stream", None)  # the peers keep the cheaper call
            fields = body.get("output_config", {}).get("format", {}).get("schema", {}).get("properties", {})
            self.bodies[next((marks[field] for field in fields if field in marks), "crow")] = body

    async def seconds(self, system, items, cap, latency=0.0):
        await self.api.reset(latency_ms=latency * 1000)
        if system == FLOCK:
            async with crows_up(self.api.settings | {"CROWS_FLOCK_CAP": cap}) as owner:
                await fly(owner, WARM_UP[:3] if latency else WARM_UP)
                seconds = await fly(owner, items)
        else:
            seconds, _ = await self.peer_seconds(system, items, cap, WARM_UP[:3] if latency else WARM_UP)
        stats = await self.api.stats()
        assert stats["calls"]["messages"] == calls(items) + calls(WARM_UP[:3] if latency else WARM_UP), system
        assert stats["peak"]["combined"] <= cap, system
        return seconds

    async def peer(self, system, items, cap, warm_up=()):
        job = self.folder / "job.json"
        job.write_text(json.dumps({"items": items, "cap": cap, "warm_up": warm_up, "bodies": self.bodies}))
        return await whole_process(
            sys.executable, "-m", "bench.peers", PEERS[system], job, settings=self.api.settings
        )

    async def peer_seconds(self, *race):
        """By the clock, and of CPU."""
        return tuple(map(float, (await self.peer(*race))[2].split()))

    async def crows_run(self, text, settings):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        (folder / "todo.txt").write_text(text)
        return await whole_process(*CROWS, "run", "todo.txt", "--yes", settings=settings, cwd=folder)

    async def medians(self, rounds, *race):
        took = [
            {system: await self.seconds(system, *race) for system in (FLOCK, *PEERS)} for _ in range(rounds)
        ]
        return {system: median(each[system] for each in took) for system in took[0]}

    async def throughput(self):
        for name, items in (("mixed", todo(300)), ("solo", todo(600, ["solo"]))):
            rates = {system: len(items) / s for system, s in (await self.medians(3, items, 64)).items()}
            yield [f"Items a second, {len(items):,} {name}, cap 64", *rates.values()]
            for peer in ("LangGraph", "LangGraph on our call"):
                yield [f"The same, over {peer}", *(rate / rates[peer] for rate in rates.values())]

    async def cost(self):
        """What other work on the machine changes least."""
        await self.api.reset()
        async with crows_up(self.api.settings | {"CROWS_FLOCK_CAP": 64}) as owner, bus_of(owner) as bus:

            async def used():
                lengths = [(await bus.stream_info(name))["state"]["last_seq"] for name in (STREAM, TEXTS)]
                return cpu_seconds(owner.pid) * 1000, *lengths

            await fly(owner, WARM_UP)
            for name, items in (("mixed", todo(300)), ("solo", todo(600, ["solo"]))):
                before = await used()
                await fly(owner, items)
                cpu, *writes = (
                    (now - was) / len(items) for was, now in zip(before, await used(), strict=True)
                )
                peers = [(await self.peer_seconds(peer, items, 64, WARM_UP))[1] for peer in PEERS]
                yield [f"CPU ms for each {name} item", cpu, *(each * 1000 / len(items) for each in peers)]
                for measure, each in zip(("Synced records", "Synced bundles"), writes, strict=True):
                    yield [f"{measure} for each {name} item", each, *[""] * len(PEERS)]

    async def latency(self):
        for count, cap, rounds in ((20, 5, 1), (900, 256, 3)):
            ideal = calls(todo(count)) * LATENCY / cap
            took = await self.medians(rounds, todo(count), cap, LATENCY)
            yield [
                f"Time over ideal at 200 ms, {count} items, cap {cap}",
                *(s / ideal for s in took.values()),
            ]

        solo = todo(20, ["solo"])
        took = await self.medians(1, solo, 5, LATENCY)
        yield ["Call-times for 20 solo items, cap 5", *(s / LATENCY for s in took.values())]
        for count in (60, 200):
            ratio = await self.seconds(FLOCK, todo(count), 5, LATENCY) / (calls(todo(count)) * LATENCY / 5)
            yield [f"Time over ideal at 200 ms, {count} items, cap 5", ratio, *[""] * len(PEERS)]

    async def footprint(self):
        await self.api.reset()
        example, items = (ROOT / "examples/todo.txt").read_text(), todo(300)
        starts = [
            [await self.crows_run(example, {}), *[await self.peer(p, todo(3), 5) for p in PEERS]]
            for _ in range(3)
        ]
        yield [
            "Seconds for three items, whole process",
            *(median(run[0] for run in each) for each in zip(*starts, strict=True)),
        ]
        real = [await self.crows_run("\n".join(todo(3)), self.api.settings) for _ in range(3)]
        yield ["The same on Claude, not the mock", median(run[0] for run in real), *[""] * len(PEERS)]
        settings = ROOMY | self.api.settings | {"CROWS_FLOCK_CAP": 64}
        runs = [
            await self.crows_run("\n".join(items), settings),
            *[await self.peer(p, items, 64) for p in PEERS],
        ]
        yield ["Peak MB for 300 items, NATS included", *(round(run[1]) for run in runs)]
        async with crows_up(settings) as owner:
            await fly(owner, items)
            yield ["The same under `crows up`", round(megabytes(owner.pid)), *[""] * len(PEERS)]


def synced_writes_a_second(folder):
    with open(Path(folder) / "probe", "wb", buffering=0) as file:
        started = time.perf_counter()
        for _ in range(500):
            file.write(bytes(1024))
            os.fsync(file.fileno())
    return 500 / (time.perf_counter() - started)


async def main(parts=("throughput", "cost", "latency", "footprint")):
    with tempfile.TemporaryDirectory() as folder:
        print(f"{os.cpu_count()} cores, {synced_writes_a_second(folder):,.0f} synced writes a second.\n")
        async with stand_in() as api:
            race = Race(api, folder)
            await race.record_bodies()
            table(["", FLOCK, *PEERS], *[row for part in parts async for row in getattr(race, part)()])


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1:]) if sys.argv[1:] else main())
