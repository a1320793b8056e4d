"""Putting a converted log in the place of the old one, which is only read until the new one is verified."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from crows_boss.format_1 import conversion
from crows_shared.errors import Refusal
from crows_shared.log import readiness
from crows_shared.log.bus import Bus
from crows_shared.protocol.subjects import OLD_SNAPSHOTS, OLD_STREAM, PULSE, SNAPSHOTS, STREAM, TEXTS
from crows_shared.settings import Settings

log = logging.getLogger(__name__)

_LISTEN_FOR = 1.5  # seconds. Every service of the release beats once a second


async def migrate(bus: Bus, settings: Settings) -> None:
    """Safe to kill anywhere, and to run from two Bosses at once."""
    try:
        if old := await bus.stream_info(OLD_STREAM):
            await _replace(bus, settings, old)
        elif not await conversion.is_complete(bus):
            raise Refusal(
                f"The stream {OLD_STREAM} was deleted before it had been converted. "
                f"To restore a backup, first {readiness.MAKE_ROOM}.",
                500,
            )
        await readiness.declare_ready(bus)
    except Refusal:
        info = await bus.stream_info()
        if not (info and await readiness.is_ready(bus, info)):  # else another Boss got there first
            raise


async def old_records(bus: Bus, length: int) -> AsyncIterator[tuple[str, bytes]]:
    """Each record, after its writer."""
    async for stored in bus.read_all(1, length, OLD_STREAM):
        yield stored.subject.rpartition(".")[2], stored.data


async def _replace(bus: Bus, settings: Settings, old: dict[str, Any]) -> None:
    id, length = _extent(old)
    log.warning("Converting this flock's log of %s records to format 2. This happens once.", f"{length:,}")
    # Nobody else is on a server that this process has started.
    async with _listening(bus, _LISTEN_FOR if settings.nats_url else 0) as heard:
        with _step("create the new streams"):
            _refuse_if_running(heard)
            await bus.create_streams(settings.nats_replicas, origin := f"converted from {OLD_STREAM} {id}")
            if readiness.origin(await bus.stream_info() or old) != origin:
                streams = f"{STREAM}, {TEXTS} and {SNAPSHOTS}"
                raise Refusal(f"{streams} were not made from this log. Delete them.", 500)
        with _step("write and verify the new log"):
            snapshot = await bus.get(OLD_SNAPSHOTS, last_by_subj="crows.snapshot")
            await conversion.convert(
                bus, old_records(bus, length), length, snapshot.data if snapshot else None
            )
        with _step("delete the old streams"):
            _refuse_if_running(heard)
            await bus.delete_stream(OLD_SNAPSHOTS)  # it holds text too, and the release does without it
            if (now := await bus.stream_info(OLD_STREAM)) and _extent(now) != (id, length):
                raise Refusal(
                    "The old log has changed meanwhile. Stop the old release, and start again.", 503
                )
            await bus.delete_stream(OLD_STREAM)


def _extent(info: dict[str, Any]) -> tuple[str, int]:
    return info["config"]["description"], info["state"]["last_seq"]


@asynccontextmanager
async def _listening(bus: Bus, first_for: float) -> AsyncIterator[set[str]]:
    """The services that are heard. None of this release beats before the log is ready."""
    heard: set[str] = set()

    async def note(message: Any) -> None:
        heard.add(message.subject.rpartition(".")[2])

    subscription = await bus.client.subscribe(f"{PULSE}.*", cb=note)
    try:
        await asyncio.sleep(first_for)
        yield heard
    finally:
        if not bus.client.is_closed:
            await subscription.unsubscribe()


def _refuse_if_running(heard: set[str]) -> None:
    if heard:
        raise Refusal(f"The old release is still running ({', '.join(sorted(heard))}). Stop it first.", 503)


@contextmanager
def _step(what: str) -> Iterator[None]:
    """An error keeps its type, which says whether it is worth waiting out."""
    try:
        yield
    except Refusal as error:
        error.message = f"The conversion to format 2 could not {what}. {error.message} The old log is kept."
        error.args = (error.message,)
        raise
