"""What carries the official client's messages, with a bound on each.

The client's own stdio transport reads a line of any length, and its server outlives a `kill -9` of the flock.
"""

import asyncio
import json
import os
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from subprocess import DEVNULL, PIPE
from typing import Any

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from crows_shared.errors import Refusal
from crows_tools.mcp_client.servers_file import Server

MESSAGE_BYTES = 32_000_000
TOO_LARGE = f"It sent more than {MESSAGE_BYTES // 10**6} MB in one message. Ask it for less."
OUTPUT_BYTES = 64_000
GRACE = 1.0
LIFELINE = 'read -r _; kill -TERM "-$0" && sleep 1 && kill -KILL "-$0"'
"""Its input closes when this process ends, however that comes about."""


class Program:
    """A server that the flock starts, in a process group of its own."""

    def __init__(self, server: Server, ended: asyncio.Event) -> None:
        self._server = server
        self._ended = ended
        self.trouble = ""
        self.last_output = b""

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        process = await self._start()
        async with AsyncExitStack() as stack:
            stack.callback(_signal, process, signal.SIGKILL)
            lifeline = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", LIFELINE, str(process.pid)),
                stdin=PIPE,
                stdout=DEVNULL,
                stderr=DEVNULL,
                env={"PATH": os.defpath},
                start_new_session=True,
            )
            deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](0)
            outgoing, collect = anyio.create_memory_object_stream[SessionMessage](0)
            errors = asyncio.create_task(self._keep_last_output(process))
            pumps = [
                asyncio.create_task(self._read(process, deliver, errors)),
                asyncio.create_task(_write(process, collect)),
            ]
            try:
                with incoming, outgoing:
                    yield incoming, outgoing
            finally:
                for pump in pumps:
                    pump.cancel()
                await asyncio.gather(*pumps, return_exceptions=True)
                await _stop(process, errors)
                _signal(lifeline, signal.SIGKILL)
                await lifeline.communicate(b"")

    async def _start(self) -> asyncio.subprocess.Process:
        server = self._server
        if not os.path.isdir(server.cwd):
            raise Refusal(f'Its "cwd", {server.cwd}, is not a folder.')
        try:
            return await asyncio.create_subprocess_exec(
                *server.command,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                env=server.environment,
                cwd=server.cwd,
                limit=MESSAGE_BYTES,
                start_new_session=True,
            )
        except OSError as error:
            way_on = (
                'Put its arguments in "args".'
                if " " in server.command[0]
                else "Install it, or give its path."
            )
            raise Refusal(f"Cannot run {server.command[0]}: {error.strerror}. {way_on}") from None

    async def _read(
        self,
        process: asyncio.subprocess.Process,
        deliver: MemoryObjectSendStream[SessionMessage | Exception],
        errors: asyncio.Task[None],
    ) -> None:
        assert process.stdout
        with deliver:
            try:
                while line := await process.stdout.readline():
                    if message := _message(line):
                        await deliver.send(message)
                    else:
                        self._remember(line)
                    await asyncio.sleep(0)  # a flood of lines must not hold up the other services
            except ValueError:
                self.trouble = TOO_LARGE
                self._ended.set()
            else:
                self._ended.set()
                await asyncio.wait([errors], timeout=GRACE)
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), GRACE)
                status = process.returncode
                self.trouble = (
                    "It closed its output." if status is None else f"It exited with status {status}."
                )

    async def _keep_last_output(self, process: asyncio.subprocess.Process) -> None:
        assert process.stderr
        while chunk := await process.stderr.read(OUTPUT_BYTES):
            self._remember(chunk)

    def _remember(self, said: bytes) -> None:
        self.last_output = (self.last_output + said[-OUTPUT_BYTES:])[-OUTPUT_BYTES:]


def _message(line: bytes) -> SessionMessage | None:
    """Servers print banners too. Half of a character, as JavaScript leaves after a cut, becomes `?`."""
    with suppress(ValueError):
        return SessionMessage(types.jsonrpc_message_adapter.validate_json(line, by_name=False))
    try:
        whole = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False).encode(
            errors="replace"
        )
        return SessionMessage(types.jsonrpc_message_adapter.validate_json(whole, by_name=False))
    except (ValueError, RecursionError):
        return None


async def _write(
    process: asyncio.subprocess.Process, collect: MemoryObjectReceiveStream[SessionMessage]
) -> None:
    assert process.stdin
    with collect:
        async for each in collect:
            with suppress(OSError, RuntimeError):  # it has gone, which the reader reports
                process.stdin.write(
                    each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                )
                await process.stdin.drain()


async def _stop(process: asyncio.subprocess.Process, errors: asyncio.Task[None]) -> None:
    """As the protocol has it: close its input, then ask it to stop, then make it."""
    assert process.stdin
    process.stdin.close()
    gone = asyncio.create_task(_discard_output(process))
    for number in (signal.SIGTERM, signal.SIGKILL):
        await asyncio.wait([gone], timeout=GRACE)
        _signal(process, number)
    await asyncio.wait([gone, errors], timeout=GRACE)
    gone.cancel()
    errors.cancel()


async def _discard_output(process: asyncio.subprocess.Process) -> None:
    assert process.stdout
    while await process.stdout.read(2**20):
        pass
    await process.wait()


def _signal(process: asyncio.subprocess.Process, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


class Unanswered(httpx2.RequestError):
    """Whatever came back says nothing of whether the call ran."""


class NotAdmitted(httpx2.RequestError):
    pass


class Remote:
    """A server at an address."""

    trouble = ""
    last_output = b""

    def __init__(self, server: Server) -> None:
        self._server = server

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        url = self._server.url
        client = await asyncio.to_thread(
            httpx2.AsyncClient,
            headers={
                "accept-encoding": "identity",
                **self._server.headers,
            },  # so that the bound is on what is held
            timeout=httpx2.Timeout(None, connect=10),
            event_hooks={"response": [self._inspect]},
        )
        if self._server.sse:
            async with sse_client(
                url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=MESSAGE_BYTES
            ) as streams:
                yield streams
            return
        async with (
            client,
            streamable_http_client(
                url, http_client=client, max_sse_event_size=MESSAGE_BYTES, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    async def _inspect(self, response: httpx2.Response) -> None:
        """The client would report a proxy's timeout as the server's own word that the call failed."""
        status, request = response.status_code, response.request
        said = f"It answered HTTP {status} {httpx2.codes.get_reason_phrase(status)}."
        if request.method == "POST" or self._server.sse:
            self.trouble = said if status >= 400 else ""
        if status in (401, 403):
            raise NotAdmitted(f'{said} Give it a token in "headers": the flock cannot sign in by browser.')
        if request.method != "POST":
            return
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = Bounded(response.stream)
        readable = (
            response.headers.get("content-type", "").lower().startswith(("application/json", "text/event-"))
        )
        clear = status in (307, 308) or 400 <= status < 500 or (status == 200 and readable)
        if not (clear or self._server.sse) and b'"tools/call"' in await request.aread():
            raise Unanswered(said)


class Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MESSAGE_BYTES:
                raise Unanswered(TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
