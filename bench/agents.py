"""How soon a waiting outside crow hears of its request: `python bench/agents.py`.

The clock runs from just before the owner posts until the crow holds the prompt, against `crows up` in
another process. A plain post's round trip, which is one synced write, is measured in turn with it.
"""

import argparse
import asyncio
import os
import statistics
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import httpx2
import uvloop
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from crows_cli.agents.remote import RemoteCrow
from crows_cli.home import Home
from crows_cli.remote import RemoteOwner
from crows_shared.views import Enrolment, Post

TARGET_MS = 50
PARKING = 0.05
"""Time for a wait to reach the gateway, and for the last request to be cleared away."""


@asynccontextmanager
async def running_flock() -> AsyncIterator[RemoteOwner]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("CROWS_", "ANTHROPIC_", "TYPESAFE_"))}
    with tempfile.TemporaryDirectory() as folder:
        home = Home(f"{folder}/home")
        environ = kept | {
            "CROWS_HOME": str(home.path),
            "CROWS_NATS_SERVER": os.environ.get("CROWS_NATS_SERVER", ""),
            "CROWS_REQUESTS_PER_MINUTE": "100000",
        }
        up = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "crows_cli", "up", "--port", "0"),
            cwd=folder,
            env=environ,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.DEVNULL,
        )
        while not (running := home.running()):
            if up.returncode is not None:
                sys.exit("`crows up` did not start. Run it yourself to see why.")
            await asyncio.sleep(0.05)
        try:
            async with RemoteOwner(running.url, home.secret("token")) as owner:
                yield owner
        finally:
            up.terminate()
            await up.wait()


async def measure(label: str, owner: RemoteOwner, wait: Callable[[], Awaitable[str]], rounds: int) -> None:
    """`wait` returns the id of the request that the crow has been offered."""

    async def hear() -> tuple[str, float]:
        return await wait(), time.perf_counter()

    heard, posted = [], []
    for _ in range(rounds):
        waiting = asyncio.create_task(hear())
        await asyncio.sleep(PARKING)
        start = time.perf_counter()
        await owner.post("lobby", Post(text="Good morning"))
        posted.append((time.perf_counter() - start) * 1000)
        start = time.perf_counter()
        request = await owner.post("lobby", Post(text="Name my bakery", kind="request", to="Ash"))
        offered, at = await waiting
        assert offered == request.id
        heard.append((at - start) * 1000)
        await owner.cancel(request.id)
    median, p95, post = (
        statistics.median(heard),
        statistics.quantiles(heard, n=20)[-1],
        statistics.median(posted),
    )
    verdict = "met" if p95 <= TARGET_MS else "MISSED"
    print(
        f"{label:<26}{median:>9.1f}{p95:>9.1f}{max(heard):>9.1f}{post:>12.1f}{median / post:>7.1f}  {verdict}"
    )


async def idle(crow: RemoteCrow) -> None:
    while True:
        await crow.wait_for_work(55)


async def main(rounds: int, crowd: int) -> None:
    async with running_flock() as owner, AsyncExitStack() as stack:

        async def enrol(name: str) -> str:
            return (await owner.enrol(Enrolment(name))).token

        token = await enrol("Ash")
        ash = await stack.enter_async_context(RemoteCrow(owner.url, token))
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
        transport = streamable_http_client(
            f"{owner.url}/mcp", http_client=await stack.enter_async_context(http)
        )
        client = await stack.enter_async_context(Client(transport))
        await client.list_tools()

        async def over_http() -> str:
            work = (await ash.wait_for_work(30)).work
            return work.request if work else ""

        async def over_mcp() -> str:
            return str((await client.call_tool("wait_for_work")).structured_content["work"]["request"])

        print(f"Milliseconds, over {rounds} requests each. The target is {TARGET_MS} at the 95th percentile.")
        print(f"{'':<26}{'median':>9}{'p95':>9}{'worst':>9}{'plain post':>12}{'ratio':>7}")
        await measure("HTTP", owner, over_http, rounds)
        await measure("MCP", owner, over_mcp, rounds)
        for number in range(crowd):
            crow = await stack.enter_async_context(RemoteCrow(owner.url, await enrol(f"Idle{number}")))
            stack.callback(asyncio.create_task(idle(crow)).cancel)
        await measure(f"HTTP, {crowd} others waiting", owner, over_http, rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--crowd", type=int, default=500, help="idle crows that wait in the last measurement")
    options = parser.parse_args()
    uvloop.run(main(options.rounds, options.crowd))
