"""The official MCP client as an outside crow."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.outside import (
    BAKERY,
    FABRICATION,
    NAME,
    QUARANTINED,
    asked,
    awake,
    climb_the_ladder,
    offered,
    outside_crow,
)

LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@asynccontextmanager
async def connect(flock, token, mode="auto"):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
        Client(streamable_http_client(f"{flock.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def work(client, text, times=1):
    for _ in range(times):
        id = (await call(client, "wait_for_work"))["work"]["id"]
        await call(client, "claim", id=id)
        await call(client, "renew", id=id)
        await call(client, "deliver", id=id, text=text)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_client_works_rises_is_quarantined_and_resumes(flock, mode):
    async with connect(flock, await flock.enrol("Ash"), mode) as ash:
        await asyncio.gather(work(ash, NAME, times=10), climb_the_ladder(flock))
        assert (await call(ash, "standing"))["trust"][0]["level"] == "regular"

        await flock.request(BAKERY, to="Ash")
        await work(ash, FABRICATION, times=2)
        await asked(flock, "case")
        for tool in (await ash.list_tools()).tools:
            arguments = dict.fromkeys(tool.input_schema.get("required", ()), "reinstate Ash")
            refused = await ash.call_tool(tool.name, arguments)
            assert (refused.is_error, refused.content[0].text) == (True, QUARANTINED)

        await flock.say("reinstate Ash")
        request = await flock.request(BAKERY, to="Ash")
        await work(ash, NAME)
        await flock.until(lambda: request.id not in flock.state.jobs)
        assert flock.state.read(flock.gateway.archive.job(request.id).finished.output) == NAME


async def test_a_client_speaks_as_itself_in_its_own_nests_and_approves_nothing(flock):
    await flock.order("create nest attic with Bran")
    await flock.request(BAKERY, to="Bran")
    (ask,) = await flock.asks("output")
    async with connect(flock, await flock.enrol("Ash")) as ash:
        await call(ash, "say", text="y", refers_to=ask.id)
        await call(ash, "say", text='{"a": null}')
        latest = (await call(ash, "read", limit=2))["messages"]
        assert [(each["author"], each["text"]) for each in latest] == [("Ash", "y"), ("Ash", '{"a": null}')]
        assert (await call(ash, "read", after=latest[0]["seq"]))["messages"] == latest[1:]
        assert (await ash.call_tool("read", {"nest": "attic"})).is_error
        assert (await ash.call_tool("say", {"nest": "attic", "text": "hello"})).is_error
        assert (await ash.call_tool("say", {"to": "Boss", "text": "spin up Oak"})).is_error
    assert await flock.asks("output") == [ask]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_client_that_stops_waiting_is_no_longer_awake(flock, mode):
    async with connect(flock, await flock.enrol("Ash"), mode) as ash:
        waiting = asyncio.create_task(ash.call_tool("wait_for_work", {"seconds": 50}))
        await awake(flock, "Ash")
        waiting.cancel()
    await awake(flock)


async def test_the_door_takes_only_a_crows_token_at_an_allowed_host(start):
    flock = await start(CROWS_ALLOWED_HOSTS="crows.example, Other.example:8443")
    token = await flock.enrol("Ash")

    async def knock(token, **headers):
        headers |= {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        async with flock.session.post("/mcp", json=LIST_TOOLS, headers=headers) as reply:
            assert reply.status == 200 or (await reply.json())["message"]
            return reply.status

    assert [await knock(each) for each in ("", "crow_wrong", flock.token, token)] == [401, 401, 403, 200]
    for host in ("gateway:8080", "localhost", "[::1]:1", "crows.example", "other.example:8443"):
        assert await knock(token, Host=host) == 200
    for host in ("elsewhere.example", "localhost.elsewhere.example", "[:"):
        assert await knock(token, Host=host) == 421
    assert [await knock(token, Origin=each) for each in ("http://elsewhere.example", "null")] == [403, 403]
    await flock.owner.revoke("Ash")
    assert await knock(token) == 401


def test_serving_http_loads_neither_mcp_nor_apprise():
    imports = "import sys, crows_gateway.doors.http, crows_gateway.notifications.notify"
    check = f"{imports}; assert not {{'mcp', 'apprise'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


async def test_a_claim_over_mcp_outlasts_one_over_http(flock):
    await flock.owner.set_limits({"lease": 1})
    async with connect(flock, await flock.enrol("Ash")) as ash:
        await flock.request(BAKERY, to="Ash")
        offer = (await call(ash, "wait_for_work"))["work"]
        assert (await call(ash, "claim", id=offer["id"]))["seconds"] == offer["lease"] == 15

        async with outside_crow(flock, "Elm") as elm:
            request = await flock.request(BAKERY, to="Elm")
            await elm.claim((await offered(elm)).id)
            attempt = flock.state.jobs[request.id].attempts[0]
            await flock.until(lambda: attempt.turn > 1)  # the later claim has run out

        await call(ash, "deliver", id=offer["id"], text=NAME)
