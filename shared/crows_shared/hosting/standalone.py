"""One service in a process of its own, on a NATS that somebody else runs."""

import asyncio
import logging
import time
from collections.abc import Callable
from pathlib import Path

import click

from crows_shared.errors import Refusal
from crows_shared.hosting import logs, options
from crows_shared.hosting.host import HostedService, ServiceHost
from crows_shared.hosting.process import execute
from crows_shared.log.bus import Unavailable
from crows_shared.log.loop import ServiceContext
from crows_shared.log.pulse import LEASE
from crows_shared.settings import Settings

log = logging.getLogger(__name__)


def main(service: HostedService) -> None:
    """The entry point of a service that has no options of its own."""

    parse_and_call(options.health_file(lambda health_file: run(service, health_file)))


def parse_and_call(command: Callable[..., None]) -> None:
    click.command(help="Run this service against the NATS at CROWS_NATS_URL.")(command)(show_default=True)


def run(service: HostedService, health_file: Path | None) -> None:
    """Run until stopped. A failure is the last line of the log, and exits with 1, or 2 for bad set-up."""
    execute(lambda settings: _exit_status(settings, service, health_file), stopped=0)


async def _exit_status(settings: Settings, service: HostedService, health_file: Path | None) -> int:
    logs.for_machines(service.name, type(service).__module__.partition(".")[0], settings)
    try:
        await _serve(settings, service, health_file)
    except asyncio.CancelledError:
        log.info("Stopped.")
        return 0
    except (Refusal, ConnectionError) as error:
        log.error("%s", error)
        return 2 if isinstance(error, Refusal) and error.status < 500 else 1
    except Exception:
        log.exception("The service failed.")
    return 1


async def _serve(settings: Settings, service: HostedService, health_file: Path | None) -> None:
    if not settings.nats_url:
        raise Refusal("CROWS_NATS_URL is not set. Without a NATS of your own, use `crows up`.")
    async with ServiceHost(settings, [service]).running(lambda _: settings) as host:
        context = host.contexts[service.name]
        log.info("Ready, at record %d of the log.", context.flock.position)
        await _watch_health(context, health_file)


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
