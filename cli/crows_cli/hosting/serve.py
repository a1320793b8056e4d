"""`crows serve`: one service in this process, on a NATS that somebody else runs."""

import asyncio
import logging
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from crows_cli.attach import describe_minds
from crows_cli.home import Home
from crows_cli.hosting import logs
from crows_cli.local import _url, listen, open_doors
from crows_cli.rookery import open_rookery
from crows_shared.bus import Unavailable
from crows_shared.errors import Refusal
from crows_shared.names import quoted
from crows_shared.pulse import LEASE
from crows_shared.service import Desk
from crows_shared.settings import Settings
from crows_shared.subjects import SERVICES, Service

log = logging.getLogger(__name__)


async def serve(settings: Settings, name: str, host: str, port: int, health_file: Path | None) -> int:
    """Run until stopped. A failure is the last line of the log: 2 if it is the set-up's, else 1."""
    if name not in SERVICES:
        raise Refusal(f"There is no service {quoted(name)}. Choose from: {', '.join(SERVICES)}.")
    logs.for_machines(name, settings)
    try:
        await _run(settings, name, host, port, health_file)
    except asyncio.CancelledError:
        log.info("Stopped.")
        return 0
    except (Refusal, ConnectionError) as error:
        log.error("%s", error)
        return 2 if isinstance(error, Refusal) and error.status < 500 else 1
    except Exception:
        log.exception("The service failed.")
    return 1


async def _run(settings: Settings, name: Service, host: str, port: int, health_file: Path | None) -> None:
    if not settings.nats_url:
        raise Refusal("CROWS_NATS_URL is not set. Without a NATS of your own, use `crows up`.")
    with ExitStack() as stack:
        listener, archive = None, Path()
        if name == "gateway":
            if not settings.token:
                raise Refusal("The gateway needs the owner's token. Set CROWS_TOKEN to a long random one.")
            archive = Home(settings.home).folder("archive")
            listener = stack.enter_context(listen(host, port))
        async with open_rookery(settings, [name], archive, lambda _: settings) as rookery:
            desk = rookery.desks[name]
            if health_file:
                rookery.spawn(_vouch(desk, health_file))
            log.info("Ready, at record %d of the log.", desk.flock.position)
            if listener:
                await open_doors(rookery, listener)
                log.info("Serving %s. %s", _url(listener), _how_to_sign_in())
            if name == "crow-runner":
                await asyncio.sleep(0)  # the runner's first step puts its minds in its pulse
                log.info("%s", describe_minds(desk.pulse.minds))
            await asyncio.Future()


def _how_to_sign_in() -> str:
    """The link itself is a secret, and logs travel."""
    return "For a sign-in link, run `crows link`; under Compose, `docker compose exec gateway crows link`."


async def _vouch(desk: Desk, path: Path) -> None:
    """Keep `path` fresh while the service hears its own pulse and can read the log to its end.

    A health check then costs one `find`, and a frozen or cut-off process cannot pass it.
    """
    try:
        while True:
            with suppress(Unavailable):
                await desk.follower.catch_up()
                if time.monotonic() < desk.pulse.confirmed + LEASE:
                    path.touch()
            await asyncio.sleep(1)
    except OSError as error:
        if isinstance(error, ConnectionError):
            raise
        raise Refusal(f"Cannot write the health file {path}: {error.strerror}.") from None
