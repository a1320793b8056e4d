"""Readers that stop reading hold little, and not for long."""

import asyncio
import socket
import tracemalloc
from contextlib import AsyncExitStack, closing

import pytest
from yarl import URL

from crows_gateway.doors import connection, http, stream
from crows_gateway.history.archive import PAGE_BYTES
from tests.support.doors import Events
from tests.support.flock import PATIENCE

LONG = "caw " * 16_000


async def fill(flock, count):
    return [(await flock.say(f"{number} {LONG}")).text for number in range(count)]


async def stalled(flock, token):
    """A socket that has asked for every event, and reads no further than the status."""
    loop, reader = asyncio.get_running_loop(), socket.socket()
    reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    reader.setblocking(False)
    await loop.sock_connect(reader, ("127.0.0.1", URL(flock.url).port))
    request = f"GET /api/events?after=0 HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\r\n"
    await loop.sock_sendall(reader, request.encode())
    assert await loop.sock_recv(reader, 12) == b"HTTP/1.1 200"
    return closing(reader)


async def until_admitted(flock, token):
    async with asyncio.timeout(PATIENCE):
        while True:
            async with flock.session.get(
                "/api/events", headers={"Authorization": f"Bearer {token}"}
            ) as reply:
                if reply.status != 429:
                    return reply.status


async def test_a_stalled_reader_holds_a_page_and_not_the_backlog(flock, monkeypatch):
    monkeypatch.setattr("crows_shared.state.texts.CACHED_CHARACTERS", PAGE_BYTES)  # all readers share it
    texts = await fill(flock, 150)
    tracemalloc.start()
    try:
        async with AsyncExitStack() as stack:
            for _ in range(10):
                stack.enter_context(await stalled(flock, flock.token))
            async with flock.session.get(
                "/api/events?after=0", headers={"Authorization": f"Bearer {flock.token}"}, read_bufsize=2**17
            ) as reply:
                for text in texts:  # another reader gets everything meanwhile, in order
                    while b"caw caw" not in (line := await reply.content.readline()):
                        assert line
                    assert text.encode() in line
            held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 10 * 8 * PAGE_BYTES


async def test_a_caller_past_its_streams_is_told_so_and_holds_up_nobody_else(flock, monkeypatch):
    monkeypatch.setattr(stream, "OWNERS_STREAMS", 1)
    eve, zed = await flock.enrol("Eve"), await flock.enrol("Zed")
    async with AsyncExitStack() as stack:
        for token in [eve] * stream.CROWS_STREAMS + [zed, flock.token]:
            await stack.enter_async_context(Events(flock, token))
        for token in (eve, flock.token):
            status, body = await flock.http("GET", "/api/events", token=token)
            assert status == 429 and "Close one" in body["message"]
        async with flock.session.get("/live", headers={"Authorization": f"Bearer {flock.token}"}) as live:
            assert live.status == 200
    assert await until_admitted(flock, eve) == 200


async def test_a_stalled_reader_is_dropped_which_frees_its_place(flock, monkeypatch):
    monkeypatch.setattr(stream, "OWNERS_STREAMS", 1)
    monkeypatch.setattr(connection, "STALLED_AFTER", 0.05)
    await fill(flock, 150)
    with await stalled(flock, flock.token):
        assert await until_admitted(flock, flock.token) == 200


async def test_a_crow_reads_a_nest_of_long_messages_page_by_page(flock):
    eve = await flock.enrol("Eve")
    texts, read, page = await fill(flock, 9), [], {"more": True}
    while page.get("more"):
        page = await flock.get(f"/api/nests/lobby/messages?after={read[-1]['seq'] if read else 0}", eve)
        assert len(page["messages"]) < 5
        read += page["messages"]
    assert [message["text"] for message in read][-9:] == texts
    latest = await flock.get(f"/api/nests/lobby/messages?before={2**61}", eve)
    assert latest["more"] and [message["text"] for message in latest["messages"]] == texts[-3:]


@pytest.mark.parametrize("turns", range(5))
async def test_a_caller_that_connects_just_as_the_gateway_stops_does_not_hold_it_up(
    flock, monkeypatch, caplog, turns
):
    shutdown = http._Server.shutdown

    async def late(server, sockets=None):
        caller.connect(("127.0.0.1", URL(flock.url).port))
        for _ in range(turns):  # accepting it takes the event loop several
            await asyncio.sleep(0)
        await shutdown(server, sockets)

    with socket.socket() as caller, monkeypatch.context() as patch:
        patch.setattr(http._Server, "shutdown", late)
        await flock.restart()
    assert "graceful shutdown exceeded" not in caplog.text
