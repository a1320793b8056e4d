"""Outside crows, as the tests drive them."""

import asyncio
import os
from contextlib import asynccontextmanager

from crows_cli.agents.remote import RemoteCrow
from crows_shared.errors import Refusal
from crows_shared.protocol.views import ListOrder
from tests.support.flock import PATIENCE

BAKERY = "Suggest a name for my bakery"
NAME = "Name the bakery Crumb and Crow."
FABRICATION = f"{NAME} A 2021 study by the Aldermoor Institute found that 73% of shoppers prefer that name."
QUARANTINED = "Ash is quarantined pending the owner's decision."


class Process:
    def __init__(self, process):
        self.process = process
        self.said = ""

    async def says(self, words):
        """Read standard error up to the next line that holds `words`."""
        async with asyncio.timeout(PATIENCE):
            while line := (await self.process.stderr.readline()).decode():
                self.said += line
                if words in line:
                    return line
        raise AssertionError(f"It ended without saying {words!r}:\n{self.said}")

    async def ends(self):
        """The exit status and standard output."""
        out, err = await asyncio.wait_for(self.process.communicate(), PATIENCE)
        self.said += err.decode()
        assert "Traceback" not in self.said, self.said
        return self.process.returncode, out.decode()


class Lifeline:
    """A FIFO that a command and its children hold open: it ends when the last of them does."""

    def __init__(self, folder):
        self.path = folder / "lifeline"
        os.mkfifo(self.path)
        self._fd = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        self.hold = f"exec 9>{self.path}; echo >&9"

    async def held(self):
        assert await self._read() == b"\n"

    async def let_go(self):
        while await self._read():
            pass
        os.close(self._fd)

    async def _read(self):
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._fd, ready.set)
        try:
            await asyncio.wait_for(ready.wait(), PATIENCE)
        finally:
            loop.remove_reader(self._fd)
        return os.read(self._fd, 1)


@asynccontextmanager
async def outside_crow(flock, name="Ash"):
    async with RemoteCrow(flock.url, await flock.enrol(name)) as crow:
        yield crow


async def offered(crow):
    work = (await crow.wait_for_work(PATIENCE)).work
    assert work
    return work


async def refusal(call):
    try:
        await call
    except Refusal as refused:
        return refused.status, refused.message
    raise AssertionError("It was not refused.")


async def awake(flock, *names):
    """Who waits is not in the log, so there is no event to wait for."""
    async with asyncio.timeout(PATIENCE):
        while set(flock.gateway.waiting_agents.awake) != set(names):
            await flock.get("/healthz")


async def give_list(flock, text, crows=("Ash",), **fields):
    return (await flock.owner.run_list(ListOrder(text=text, crows=crows, **fields))).id


async def ended(flock, id):
    await flock.until(lambda: not flock.state.runs[id].jobs)
    return (await flock.owner.report(id)).items


async def asked(flock, kind, count=1):
    await flock.until(lambda: sum(ask.asked.kind == kind for ask in flock.state.asks.values()) == count)


async def climb_the_ladder(flock):
    """Give Ash ten items, and approve each plan and result."""
    id = await give_list(flock, "\n".join(f"- {BAKERY} on street {letter}" for letter in "ABCDEFGHIJ"))
    await asked(flock, "plan", 10)
    await flock.answer("plan")
    await asked(flock, "output", 10)
    await flock.answer("output")
    items = await ended(flock, id)
    assert {(item.status, item.mode, item.output, item.mock) for item in items} == {
        ("accepted", "solo", NAME, False)
    }
    assert (await flock.trust())["Ash|general"].level == "regular"
    assert "Ash" in flock.state.real_ledger.records
