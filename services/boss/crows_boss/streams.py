"""Preparing the log's streams. A private flock that runs no Boss does it too, so this imports no rules."""

from crows_shared.log.bus import Bus
from crows_shared.settings import Settings


async def prepare_streams(bus: Bus, settings: Settings) -> None:
    """Called at every start, on Boss's connection, and again if NATS was unavailable part way."""
    await bus.create_streams(settings.nats_replicas)
