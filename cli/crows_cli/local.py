"""The flock in `CROWS_HOME`, on a nats-server of its own."""

import os
import socket
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crows_cli import nats_binary
from crows_cli.home import Home, Running
from crows_cli.nats_server import LOOPBACK, Server
from crows_gateway.doors.listener import listen, url_of
from crows_shared.protocol.subjects import SERVICES, Service
from crows_shared.settings import Settings

if TYPE_CHECKING:
    from crows_cli.service_host import FlockHost
    from crows_runner.caller import ModelCaller


@asynccontextmanager
async def local_flock(
    settings: Settings,
    home: Home,
    services: Sequence[Service] = SERVICES,
    *,
    listener: socket.socket | None = None,
    caller: "ModelCaller | None" = None,
    since: int = 0,
) -> AsyncIterator["FlockHost"]:
    """Run a flock in a home whose lock the caller holds. Without a `listener` it is a private one."""
    private = listener is None
    server = Server(home, nats_binary.find(settings))
    server.spawn()
    # These load while the server boots.
    _import_nats()
    from crows_cli.service_host import open_host

    import_module("crows_gateway.service")

    async with server:
        nats_url = await server.ready()
        settings = replace(settings, token=home.secret("token"), home=str(home.path), nats_replicas=1)

        def login(service: Service) -> Settings:
            return Settings(nats_url=nats_url, nats_password=home.secret(service))

        if "boss" not in services:
            await _prepare_streams_as_boss(settings, login("boss"))
        with closing(listener or listen(LOOPBACK, 0)) as listener:
            folder = home.folder("archive")
            async with open_host(
                settings,
                services,
                folder,
                login,
                listener=listener,
                private=private,
                since=since,
                caller=caller,
            ) as service_host:
                service_host.spawn(
                    server.keep_up(lambda: any(d.bus.is_stuck for d in service_host.contexts.values()))
                )
                home.announce(Running(os.getpid(), url_of(listener), nats_url, private))
                yield service_host


def _import_nats() -> None:
    """nats-py loads all of aiohttp if it can, for websockets. That is a third of a report's start-up."""
    if "aiohttp" not in sys.modules:
        sys.modules["aiohttp"] = None  # type: ignore[assignment]
        try:
            import nats  # noqa: F401
        finally:
            del sys.modules["aiohttp"]


async def _prepare_streams_as_boss(settings: Settings, login: Settings) -> None:
    from crows_boss.streams import prepare_streams
    from crows_shared.log.bus import Bus

    bus = await Bus.connect("boss", login)
    try:
        await prepare_streams(bus, settings)
    finally:
        await bus.close()
