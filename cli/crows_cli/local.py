"""The flock in `CROWS_HOME`, on a nats-server of its own."""

import asyncio
import os
import socket
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, nullcontext
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crows_cli import nats_binary
from crows_cli.home import Home, Running
from crows_cli.nats_server import LOOPBACK, Server
from crows_shared.errors import Refusal
from crows_shared.settings import Settings
from crows_shared.subjects import SERVICES, Service

if TYPE_CHECKING:
    from crows_cli.rookery import Rookery
    from crows_gateway.gateway import Gateway
    from crows_runner.minds import Pilot


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0].lower()
        raise Refusal(f"Cannot listen on {host} port {port}: {cause}. Choose another with --port.") from None


async def open_doors(rookery: "Rookery", listener: socket.socket) -> None:
    """Serve the gateway over HTTP and NATS."""
    from crows_gateway import notify
    from crows_gateway.doors import http
    from crows_gateway.doors.nats import NatsDoor

    door = NatsDoor(rookery.gateway)
    await door.open()
    rookery.spawn(door.announce())
    rookery.spawn(notify.serve(rookery.gateway))
    rookery.spawn(http.serve(rookery.gateway, listener))


@asynccontextmanager
async def local_flock(
    settings: Settings,
    home: Home,
    services: Sequence[Service] = SERVICES,
    *,
    listener: socket.socket | None = None,
    pilot: "Pilot | None" = None,
) -> AsyncIterator["Rookery"]:
    """Run a flock in a home whose lock the caller holds. Without a `listener` it is a private one."""
    private = listener is None
    server = Server(home, nats_binary.find(settings))
    server.spawn()
    # These load while the server boots.
    _import_nats()
    from crows_cli.rookery import open_rookery
    from crows_gateway import notify

    async with server:
        nats_url = await server.ready()
        settings = replace(settings, token=home.secret("token"), home=str(home.path))

        def login(service: Service) -> Settings:
            return Settings(nats_url=nats_url, nats_password=home.secret(service))

        if "boss" not in services:
            await _create_log(login("boss"))
        with closing(listener or listen(LOOPBACK, 0)) as listener:
            folder = home.folder("archive")
            async with open_rookery(
                settings, services, folder, login, private=private, pilot=pilot
            ) as rookery:
                rookery.gateway.private = private
                rookery.spawn(server.keep_up(lambda: any(d.bus.is_stuck for d in rookery.desks.values())))
                if private:
                    rookery.spawn(_serve_if_called(rookery.gateway, listener))
                else:
                    await open_doors(rookery, listener)
                home.announce(Running(os.getpid(), url_of(listener), nats_url, private))
                async with (
                    notify.telling(rookery.gateway)
                    if private and "crow-runner" in services
                    else nullcontext()
                ):
                    yield rookery


def _import_nats() -> None:
    """nats-py loads all of aiohttp if it can, for websockets. That is a third of a report's start-up."""
    if "aiohttp" not in sys.modules:
        sys.modules["aiohttp"] = None  # type: ignore[assignment]
        try:
            import nats  # noqa: F401
        finally:
            del sys.modules["aiohttp"]


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def _create_log(boss: Settings) -> None:
    from crows_shared.bus import Bus

    bus = await Bus.connect("boss", boss)
    try:
        await bus.create_streams(replicas=1)
    finally:
        await bus.close()


async def _serve_if_called(gateway: "Gateway", listener: socket.socket) -> None:
    """A private flock pays for loading the HTTP server only if a second command asks it something."""
    loop, called = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener.fileno(), called.set)
    try:
        await called.wait()
    finally:
        loop.remove_reader(listener.fileno())
    # In a thread, so that the runner keeps its pulse meanwhile.
    await asyncio.to_thread(__import__, "crows_gateway.doors.http")
    from crows_gateway.doors import http

    await http.serve(gateway, listener)
