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
from crows_shared.protocol.subjects import SERVICES, Service
from crows_shared.settings import Settings

if TYPE_CHECKING:
    from crows_cli.service_host import ServiceHost
    from crows_gateway.gateway import Gateway
    from crows_runner.caller import ModelCaller


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0].lower()
        raise Refusal(f"Cannot listen on {host} port {port}: {cause}. Choose another with --port.") from None


async def open_doors(service_host: "ServiceHost", listener: socket.socket) -> None:
    """Serve the gateway over HTTP and NATS."""
    from crows_gateway.doors import http
    from crows_gateway.doors.nats import NatsDoor
    from crows_gateway.notifications import notify

    door = NatsDoor(service_host.gateway)
    await door.open()
    service_host.spawn(door.announce())
    service_host.spawn(notify.serve(service_host.gateway))
    service_host.spawn(http.serve(service_host.gateway, listener))


@asynccontextmanager
async def local_flock(
    settings: Settings,
    home: Home,
    services: Sequence[Service] = SERVICES,
    *,
    listener: socket.socket | None = None,
    caller: "ModelCaller | None" = None,
) -> AsyncIterator["ServiceHost"]:
    """Run a flock in a home whose lock the caller holds. Without a `listener` it is a private one."""
    private = listener is None
    server = Server(home, nats_binary.find(settings))
    server.spawn()
    # These load while the server boots.
    _import_nats()
    from crows_cli.service_host import open_host
    from crows_gateway.notifications import notify

    async with server:
        nats_url = await server.ready()
        settings = replace(settings, token=home.secret("token"), home=str(home.path))

        def login(service: Service) -> Settings:
            return Settings(nats_url=nats_url, nats_password=home.secret(service))

        if "boss" not in services:
            await _create_log(login("boss"))
        with closing(listener or listen(LOOPBACK, 0)) as listener:
            folder = home.folder("archive")
            async with open_host(
                settings, services, folder, login, private=private, caller=caller
            ) as service_host:
                service_host.gateway.private = private
                service_host.spawn(
                    server.keep_up(lambda: any(d.bus.is_stuck for d in service_host.contexts.values()))
                )
                if private:
                    service_host.spawn(_serve_if_called(service_host.gateway, listener))
                else:
                    await open_doors(service_host, listener)
                home.announce(Running(os.getpid(), url_of(listener), nats_url, private))
                async with (
                    notify.telling(service_host.gateway)
                    if private and "crow-runner" in services
                    else nullcontext()
                ):
                    yield service_host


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
    from crows_shared.log.bus import Bus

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
