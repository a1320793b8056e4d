"""How the gateway starts, and what it keeps running."""

import asyncio
import logging
import socket
from pathlib import Path

from crows_gateway.doors.listener import listen, url_of
from crows_gateway.forgetting.sweeper import Sweeper
from crows_gateway.gateway import Gateway
from crows_gateway.lists import prerequisites
from crows_gateway.notifications import notify
from crows_gateway.reports import for_quill
from crows_shared.errors import Refusal
from crows_shared.hosting.home_folder import HomeFolder
from crows_shared.hosting.host import HostedService, ServiceHost
from crows_shared.log.bus import Bus
from crows_shared.log.loop import ServiceContext

log = logging.getLogger(__name__)

# The link itself is a secret, and logs travel.
_HOW_TO_SIGN_IN = (
    "For a sign-in link, run `crows link`; under Compose, `docker compose exec gateway crows link`."
)


class GatewayService(HostedService):
    name = "gateway"
    gateway: Gateway

    def __init__(self, folder: Path, listener: socket.socket | None) -> None:
        """The archive is kept in `folder`. Without a `listener`, only this process can call the gateway."""
        self._folder = folder
        self._listener = listener

    async def load_state(self, host: ServiceHost, bus: Bus) -> ServiceContext:
        self.gateway = await Gateway.open(bus, host.settings, self._folder)
        self.gateway.private = host.private
        host.stack.callback(self.gateway.close)
        self._sweeper = await Sweeper.open(self.gateway)
        return self.gateway.service

    async def open_doors(self, host: ServiceHost) -> None:
        """Every background task of the gateway is spawned here."""
        gateway, listener = self.gateway, self._listener
        host.spawn(gateway.keep_checkpoints())
        host.spawn(for_quill.serve(gateway))
        host.spawn(prerequisites.serve(gateway))
        host.spawn(self._sweeper.run())
        if host.private:
            await self._sweeper.first_round()
        if listener and host.private:
            host.spawn(_serve_if_called(gateway, listener))
            if "crow-runner" in host.services:
                await host.stack.enter_async_context(notify.telling(gateway))
        elif listener:
            from crows_gateway.doors import http
            from crows_gateway.doors.nats import NatsDoor

            door = NatsDoor(gateway)
            await door.open()
            host.spawn(door.announce())
            host.spawn(notify.serve(gateway))
            host.spawn(http.serve(gateway, listener))
            log.info("Serving %s. %s", url_of(listener), _HOW_TO_SIGN_IN)


class StandaloneGateway(GatewayService):
    """A gateway in a process of its own, which opens its own folder and port."""

    def __init__(self, address: str, port: int) -> None:
        self._address = address
        self._port = port

    async def prepare(self, host: ServiceHost) -> None:
        if not host.settings.token:
            raise Refusal("The gateway needs the owner's token. Set CROWS_TOKEN to a long random one.")
        self._folder = HomeFolder(host.settings.home).folder("archive")
        self._listener = host.stack.enter_context(listen(self._address, self._port))


async def _serve_if_called(gateway: Gateway, listener: socket.socket) -> None:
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
