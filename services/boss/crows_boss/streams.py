"""Preparing the log's streams. A private flock that runs no Boss does it too, so this imports no rules."""

from crows_shared.errors import Refusal
from crows_shared.log import readiness
from crows_shared.log.bus import Bus
from crows_shared.protocol.subjects import OLD_STREAM
from crows_shared.settings import Settings


async def prepare_streams(bus: Bus, settings: Settings) -> None:
    """Called at every start, on Boss's connection, and again if NATS was unavailable part way."""
    if info := await bus.stream_info():
        if await readiness.is_ready(bus, info):
            return
        if readiness.origin(info) == readiness.RESTORED:
            advice = f"If it was interrupted, {readiness.MAKE_ROOM}, and restore again."
            raise Refusal(f"A restore to this NATS has not finished. {advice}", 503)
    if info or await bus.stream_info(OLD_STREAM):
        from crows_boss.format_1.migration import migrate

        await migrate(bus, settings)
    else:
        await bus.create_streams(settings.nats_replicas)
