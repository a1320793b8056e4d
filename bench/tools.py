"""What the flock adds to a tool step, and what tools cost a run that is granted none."""

import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

import aiohttp
import uvloop
from mcp import Client, StdioServerParameters

from bench.rig import CROWS, cpu_seconds, crows_up, p99, table, todo, whole_process
from crows_shared.protocol.views import ListOrder
from tests.support.stand_in import StandIn
from tests.support.tool_server import ToolServer, write_tools

ROUNDS, STEPS, RUNS = 25, 8, 7
TARGET = 10
READ = {"name": "office__read_file", "input": {"path": "notes.txt"}}


class Clock:
    """When each of a crow's requests reached the model. A step is the time from one to the next."""

    def __init__(self):
        self.times, self.bodies = [], []

    def __call__(self, body):
        if body.get("tools"):
            self.times.append(time.perf_counter())
            self.bodies.append(body)
        return {}

    def take(self):
        assert len(self.times) == STEPS + 1, len(self.times)
        taken = [(later - earlier) * 1000 for earlier, later in pairwise(self.times)], self.bodies
        self.times, self.bodies = [], []
        return taken


async def fly(owner, n):
    listed = await owner.run_list(ListOrder(text=f"- Read the notes, part {n}", tools=("office",), yes=True))
    while not (await owner.progress(listed.id, after=2**61, wait=30)).settled:
        pass
    (item,) = (await owner.report(listed.id)).items
    assert item.status == "accepted", item


async def by_hand(session, client, bodies):
    """The same requests and calls, with nothing between them."""
    for body in bodies:
        async with session.post("/v1/messages", json=body, raise_for_status=True) as reply:
            await reply.read()
        await client.call_tool("read_file", READ["input"])


async def steps(folder):
    office, clock, ours, bare = ToolServer(folder), Clock(), [], []
    (office.files / "notes.txt").write_text("The venue holds 250 people.\n" * 20)
    async with StandIn(calls=[[READ]] * STEPS, keep_requests=False) as api:
        api.script = clock
        settings = {"CROWS_TOOLS": write_tools(folder, office=office.entry()), "CROWS_TOKENS_PER_ITEM": 10**6}
        async with (
            crows_up(api.environ | settings) as owner,
            aiohttp.ClientSession(api.url) as session,
            Client(StdioServerParameters(**office.entry())) as client,
        ):
            await fly(owner, "one, to warm up")
            clock.take()
            before = cpu_seconds(owner.pid)
            for n in range(ROUNDS):
                await fly(owner, n)
                took, bodies = clock.take()
                await by_hand(session, client, bodies)
                ours, bare = ours + took, bare + clock.take()[0]
            between = cpu_seconds(owner.pid)
            api.control(calls=[])
            for n in range(ROUNDS):
                await fly(owner, f"{n}, with no step")
            cpu = ((between - before) - (cpu_seconds(owner.pid) - between)) * 1000 / len(ours)
    added = median(ours) - median(bare)
    table(
        [f"Milliseconds a step, over {len(ours)}", "Median", "p99"],
        ["The model and the server, called directly", median(bare), p99(bare)],
        ["Through the flock", median(ours), p99(ours)],
        [f"Added (target: {TARGET}, {'met' if added <= TARGET else 'missed'})", added, ""],
        ["CPU of the flock, NATS and the server", cpu, ""],
    )


async def no_grant(folder):
    office = ToolServer(folder, "unused")
    path = write_tools(folder, office=office.entry())

    async def seconds(tools):
        with tempfile.TemporaryDirectory() as home:
            Path(home, "todo.md").write_text("".join(f"- {item}\n" for item in todo(3)))
            command = (*CROWS, "run", "todo.md", "--yes", "--json")
            return (await whole_process(*command, cwd=home, settings={"CROWS_TOOLS": tools}))[0]

    took = [(await seconds(""), await seconds(path)) for _ in range(1 + RUNS)][1:]
    ratio = median(with_file / without for without, with_file in took)
    table(
        ["Seconds, with no grant", "No CROWS_TOOLS", "CROWS_TOOLS set", "Ratio", "Servers started"],
        ["`crows run` of three items", *map(median, zip(*took, strict=True)), ratio, len(office.started())],
    )


async def main():
    with tempfile.TemporaryDirectory() as folder:
        await steps(Path(folder))
        await no_grant(Path(folder))


if __name__ == "__main__":
    uvloop.run(main())
