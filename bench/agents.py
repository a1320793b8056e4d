"""How soon a waiting outside crow hears of its request.

The clock runs from just before the owner posts until the crow holds the prompt, against `crows up` in
another process. A plain post's round trip, which is one synced write, is measured in turn with it.
"""

import asyncio
import time
from contextlib import AsyncExitStack
from statistics import median

import httpx2
import uvloop
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from bench.rig import crows_up, p99, table, timed
from crows_cli.agents.remote import RemoteCrow
from crows_shared.protocol.views import Enrolment, Post

ROUNDS = 200
CROWD = 500
TARGET_MS = 50
PARKING = 0.05
"""Time for a wait to reach the gateway, and for the last request to be cleared away."""


async def measure(label, owner, wait):
    """`wait` returns the id of the request that the crow has been offered."""

    async def hear():
        return await wait(), time.perf_counter()

    heard, posted = [], []
    for _ in range(ROUNDS):
        waiting = asyncio.create_task(hear())
        await asyncio.sleep(PARKING)
        posted += await timed(lambda: owner.post("lobby", Post(text="Good morning")), 1)
        started = time.perf_counter()
        request = await owner.post("lobby", Post(text="Name my bakery", kind="request", to="Ash"))
        offered, at = await waiting
        assert offered == request.id
        heard.append((at - started) * 1000)
        await owner.cancel(request.id)
    verdict = "met" if p99(heard) <= TARGET_MS else "missed"
    return label, median(heard), p99(heard), median(posted), median(heard) / median(posted), verdict


async def idle(crow):
    while True:
        await crow.wait_for_work(55)


async def main():
    async with crows_up({}) as owner, AsyncExitStack() as stack:
        token = (await owner.enrol(Enrolment("Ash"))).token
        ash = await stack.enter_async_context(RemoteCrow(owner.url, token))
        http = await stack.enter_async_context(
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
        )
        client = Client(streamable_http_client(f"{owner.url}/mcp", http_client=http))
        await stack.enter_async_context(client)
        await client.list_tools()

        async def over_http():
            return (await ash.wait_for_work(30)).work.request

        async def over_mcp():
            return (await client.call_tool("wait_for_work")).structured_content["work"]["request"]

        rows = [await measure("HTTP", owner, over_http), await measure("MCP", owner, over_mcp)]
        for number in range(CROWD):
            issued = await owner.enrol(Enrolment(f"Idle{number}"))
            crow = await stack.enter_async_context(RemoteCrow(owner.url, issued.token))
            stack.callback(asyncio.create_task(idle(crow)).cancel)
        rows.append(await measure(f"HTTP, {CROWD} other crows waiting", owner, over_http))
    table(("Door", "Median ms", "p99 ms", "Plain post ms", "Ratio", f"p99 within {TARGET_MS} ms"), *rows)


if __name__ == "__main__":
    uvloop.run(main())
