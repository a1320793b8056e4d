"""A log that is converted or restored takes many writes to make. No service may start on a part of it."""

import asyncio
import logging
import time
from typing import Any

import msgspec

from crows_shared.log.bus import Bus, Unavailable, patiently
from crows_shared.log.follower import NO_LOG_YET, decode
from crows_shared.protocol.events import FORMAT, Record
from crows_shared.protocol.subjects import READY, SNAPSHOTS, STREAM, TEXTS

log = logging.getLogger(__name__)

RESTORED = "restored from a backup"
MAKE_ROOM = (
    f"delete the streams {STREAM}, {TEXTS} and {SNAPSHOTS} (under Compose: `docker compose down --volumes`)"
)


def origin(info: dict[str, Any]) -> str:
    """What the log was made from. Empty for one that began empty."""
    return str(info["config"]["description"].partition(" ")[2])


async def is_ready(bus: Bus, info: dict[str, Any]) -> bool:
    """The marker names its log, since a restore brings back the markers of earlier ones."""
    if not origin(info):
        return True
    marker = await bus.get(STREAM, last_by_subj=READY)
    record = decode(*marker) if marker else None
    return record is not None and record.mark == info["config"]["description"]


async def declare_ready(bus: Bus) -> None:
    marker = Record(FORMAT, time.time(), [], mark=(await _info(bus))["config"]["description"])
    await bus.store(READY, msgspec.json.encode(marker))


async def wait(bus: Bus) -> None:
    """Once the log exists, wait for as long as it takes to fill."""

    async def unfinished() -> str:
        info = await _info(bus)
        return "" if await is_ready(bus, info) else origin(info)

    if being := await patiently(unfinished):
        log.warning("Waiting for the log, which is being %s.", being)
        while await patiently(unfinished):
            await asyncio.sleep(0.25)


async def _info(bus: Bus) -> dict[str, Any]:
    if (info := await bus.stream_info()) is None:
        raise Unavailable(NO_LOG_YET)
    return info
