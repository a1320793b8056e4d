"""`crows up`: every service in this process, until it is stopped."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from ipaddress import ip_address

from msgspec.structs import replace

from crows_cli.attach import take_turn
from crows_cli.home import Home, Running
from crows_cli.lists.refreshing import keep_fresh
from crows_cli.local import local_flock
from crows_cli.service_host import FlockHost, open_host
from crows_cli.text import note, plain
from crows_gateway.doors.listener import listen, url_of
from crows_shared.display.model_names import describe_models
from crows_shared.errors import Refusal
from crows_shared.hosting import logs
from crows_shared.protocol.subjects import SERVICES
from crows_shared.settings import Settings


async def up(settings: Settings, host: str, port: int) -> None:
    logs.for_people()
    home = Home(settings.home)
    if running := await take_turn(home, lambda running: not running.private):
        raise Refusal(
            f"The flock in {home.path} is already up at {running.url} (pid {running.pid}). "
            "`crows link` prints a sign-in link.",
            409,
        )
    open_flock = _on_existing_nats if settings.nats_url else local_flock
    with closing(listen(host, port)) as listener:
        async with open_flock(settings, home, listener=listener) as service_host:
            service_host.spawn(keep_fresh(service_host.gateway))
            _welcome(settings, service_host, home, listener)
            try:
                await asyncio.Future()
            finally:
                if flying := len(service_host.gateway.flock.flying):
                    note(f"Waiting for flights to land ({flying}). Press Ctrl-C again to stop now.")


@asynccontextmanager
async def _on_existing_nats(
    settings: Settings, home: Home, *, listener: socket.socket
) -> AsyncIterator[FlockHost]:
    settings = replace(settings, token=home.secret("token"))
    folder = home.folder("archive")
    async with open_host(settings, SERVICES, folder, lambda _: settings, listener=listener) as service_host:
        home.announce(Running(os.getpid(), url_of(listener), nats_url="", private=False))
        yield service_host


def _welcome(settings: Settings, service_host: FlockHost, home: Home, listener: socket.socket) -> None:
    from crows_shared import signin

    url, token = url_of(listener), home.secret("token")
    lines = [
        f"The flock in {home.path} is up at {url}",
        describe_models(service_host.gateway.flock.models),
        f"Sign in: {signin.link(url, token)}",
        "`crows link` prints a fresh link. Ctrl-C stops the flock.",
    ]
    print(plain("\n".join(lines)), flush=True)
    if settings.token not in ("", token):
        note("CROWS_TOKEN is ignored: this flock has a token of its own, which `crows env` prints.")
    if not ip_address(listener.getsockname()[0]).is_loopback:
        note("Other machines can reach this port, and it is plain HTTP. Put a TLS proxy in front of it.")
