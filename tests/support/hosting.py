"""Real `crows` processes, and services that run apart from each other inside the test's own."""

import asyncio
import os
import shlex
import socket
import sys
from asyncio.subprocess import DEVNULL, PIPE, STDOUT
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import NamedTuple

import aiohttp

from crows_cli.remote import RemoteOwner
from crows_cli.service_host import open_host
from crows_gateway.doors.listener import listen
from tests.support.faults.processes import CLUSTERED, has_formed, spare_port
from tests.support.flock import load_settings

CROWS = (sys.executable, "-m", "crows_cli")
PATIENCE = 60
TOKEN = "the-owners-token-in-a-test"


class Ended(NamedTuple):
    status: int
    out: bytes
    err: str


def environ(changes):
    return os.environ | {name: str(value) for name, value in changes.items()}


async def run(*command, cwd, stdin=b"", **env):
    process = await asyncio.create_subprocess_exec(
        *command, cwd=cwd, env=environ(env), stdin=PIPE, stdout=PIPE, stderr=PIPE
    )
    try:
        out, err = await process.communicate(stdin)
    finally:
        await end(process)
    return Ended(process.returncode, out, err.decode())


async def end(process):
    with suppress(ProcessLookupError):
        process.kill()
    await process.wait()


class Daemon:
    """A process that stays up, and everything that it has written."""

    def __init__(self, process):
        self.process = process
        self.lines = []

    async def says(self, words):
        async with asyncio.timeout(PATIENCE):
            while line := (await self.process.stdout.readline()).decode():
                self.lines.append(line)
                if words in line:
                    return line
        raise AssertionError(f"it ended without saying {words!r}:\n{''.join(self.lines)}")

    async def ended(self):
        async with asyncio.timeout(PATIENCE):
            self.lines += (await self.process.stdout.read()).decode().splitlines(keepends=True)
            return await self.process.wait()


@asynccontextmanager
async def daemon(*command, cwd, **env):
    process = await asyncio.create_subprocess_exec(
        *command, cwd=cwd, env=environ(env), stdin=DEVNULL, stdout=PIPE, stderr=STDOUT
    )
    try:
        yield Daemon(process)
    finally:
        await end(process)


@asynccontextmanager
async def cluster(binary, folder, configs):
    monitors, nodes = [spare_port() for _ in configs], []
    async with AsyncExitStack() as stack:
        for n, text in enumerate(configs):
            (folder / f"node{n}.conf").write_text(f'{text}http: "127.0.0.1:{monitors[n]}"\n')
            node = daemon(binary, "-c", f"node{n}.conf", cwd=folder, **CLUSTERED)
            nodes.append(await stack.enter_async_context(node))
        for node in nodes:
            await node.says("Server is ready")
        await eventually(lambda: has_formed(monitors))
        yield


async def eventually(look):
    """For what no event announces, such as a file's age or a stand-in's count."""
    async with asyncio.timeout(PATIENCE):
        while not (seen := await found if asyncio.iscoroutine(found := look()) else found):
            await asyncio.sleep(0.05)
    return seen


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def exported(output):
    """The variables that `eval "$(crows env)"` sets."""
    words = [shlex.split(line) for line in output.decode().splitlines()]
    assert all(len(line) == 2 and line[0] == "export" for line in words)
    return dict(line[1].split("=", 1) for line in words)


async def fetch(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with aiohttp.request("GET", url, headers=headers) as reply:
        return reply.status, await (reply.json() if "json" in reply.content_type else reply.text())


class Apart:
    """A service with a connection and a copy of the state to itself. A gateway has `url` and `owner`."""

    def __init__(self, service, folder, env):
        self._ready = asyncio.Event()
        self._task = asyncio.create_task(self._run(service, folder, env))

    async def _run(self, service, folder, env):
        settings = load_settings({"CROWS_TOKEN": TOKEN} | env)
        async with AsyncExitStack() as stack:
            stack.callback(self._ready.set)
            listener = stack.enter_context(listen("127.0.0.1", 0))  # it must outlast the server on it
            service_host = await stack.enter_async_context(
                open_host(settings, [service], folder, lambda _: settings, listener=listener)
            )
            self.context = service_host.contexts[service]
            if service == "gateway":
                self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
                self.owner = await stack.enter_async_context(RemoteOwner(self.url, TOKEN))
            self._ready.set()
            await asyncio.Future()

    async def ready(self):
        await self._ready.wait()
        if self._task.done():
            self._task.result()

    async def stop(self):
        self._task.cancel()
        with suppress(asyncio.CancelledError):
            await self._task


@asynccontextmanager
async def apart(services, folder, env_of):
    """One running copy of each of `services`, by name."""
    copies = {service: Apart(service, folder, env_of(service)) for service in services}
    try:
        await asyncio.gather(*(copy.ready() for copy in copies.values()))
        yield copies
    finally:
        await asyncio.gather(*(copy.stop() for copy in copies.values()))
