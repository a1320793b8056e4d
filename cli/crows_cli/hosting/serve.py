"""`crows serve`: one service in this process, on a NATS that somebody else runs."""

import asyncio
import logging
import time
from contextlib import ExitStack
from pathlib import Path

from crows_cli.attach import describe_models
from crows_cli.home import Home
from crows_cli.hosting import logs
from crows_cli.local import listen, open_doors, url_of
from crows_cli.service_host import open_host
from crows_shared.errors import Refusal
from crows_shared.log.bus import Unavailable
from crows_shared.log.loop import ServiceContext
from crows_shared.log.pulse import LEASE
from crows_shared.protocol.names import quoted
from crows_shared.protocol.subjects import SERVICES, Service
from crows_shared.settings import Settings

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
        async with open_host(settings, [name], archive, lambda _: settings) as service_host:
            context = service_host.contexts[name]
            log.info("Ready, at record %d of the log.", context.flock.position)
            if listener:
                await open_doors(service_host, listener)
                log.info("Serving %s. %s", url_of(listener), _how_to_sign_in())
            if name == "crow-runner":
                await asyncio.sleep(0)  # the runner's first step puts its models in its pulse
                log.info("%s", describe_models(context.pulse.models))
            await _watch_health(context, health_file)


def _how_to_sign_in() -> str:
    """The link itself is a secret, and logs travel."""
    return "For a sign-in link, run `crows link`; under Compose, `docker compose exec gateway crows link`."


async def _watch_health(context: ServiceContext, path: Path | None) -> None:
    """Log each change of health, and keep `path` fresh while all is well.

    A container's health check then costs one `find`, and a frozen or cut-off process cannot pass it.
    """
    was = ""
    while True:
        await asyncio.sleep(1)
        if not (trouble := await _trouble(context)) and path:
            _touch(path)
        if trouble and not was:
            log.warning("Not well: %s", trouble)
        elif was and not trouble:
            log.info("Well again.")
        was = trouble


async def _trouble(context: ServiceContext) -> str:
    try:
        await context.follower.catch_up()
    except Unavailable as error:
        return error.message
    return "" if time.monotonic() < context.pulse.confirmed + LEASE else "It does not hear its own pulse."


def _touch(path: Path) -> None:
    try:
        path.touch()
    except OSError as error:
        raise Refusal(f"Cannot write the health file {path}: {error.strerror}.") from None
