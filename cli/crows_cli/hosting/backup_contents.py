"""What goes into a backup: the log up to a position, and the text that it names and has not forgotten."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator

from crows_cli.hosting.backup_file import NOBODY, WRITERS, Bundled, Written
from crows_shared.errors import Refusal
from crows_shared.log import text_store
from crows_shared.log.bus import Bus, Stored
from crows_shared.log.follower import decode
from crows_shared.protocol import bundles
from crows_shared.protocol.events import Forgotten, Record
from crows_shared.protocol.subjects import LOG

_READ_AHEAD = 32


class ForgottenMeanwhile(Refusal):
    def __init__(self) -> None:
        super().__init__("Text was forgotten while the backup was taken. Delete it, and take another.", 409)


def written(writer: str, body: bytes) -> Written:
    """What no service wrote counts for nothing, but must keep its position."""
    return Written(writer, body) if writer in WRITERS else Written(NOBODY, b"")


async def contents(bus: Bus, length: int) -> AsyncIterator[Written | Bundled]:
    """Memory holds a byte for each bundle, and the place of each forgotten text."""
    named, closed = bytearray(1), 0
    forgotten: dict[int, set[int]] = defaultdict(set)
    async for stored in bus.read_all(1, length):
        yield written(stored.subject.removeprefix(f"{LOG}."), stored.data)
        if (record := decode(*stored)) is None or (record.texts and record.texts[0] <= closed):
            continue  # a record that came too late is void, and its bundles may be gone
        for number in record.texts:
            named += bytes(max(0, number + 1 - len(named)))
            named[number] = True
        for event in _forgetting(stored, record):
            closed = max(closed, event.through)
            for number, place in event.texts:
                forgotten[number].add(place)

    for start in range(1, len(named), _READ_AHEAD):
        numbers = [
            start + index for index, is_named in enumerate(named[start : start + _READ_AHEAD]) if is_named
        ]
        fetched = await asyncio.gather(*(text_store.fetch(bus, number) for number in numbers))
        for number, bundle in zip(numbers, fetched, strict=True):
            gone = forgotten.get(number, ())  # the gateway may not have erased them yet
            kept = [None if place in gone else text for place, text in enumerate(bundle)]
            yield Bundled(number, bundles.encode(kept))
    if closed >= len(named):  # the restored store must number its next bundle above this
        yield Bundled(closed, bundles.encode([]))

    info = await bus.stream_info()
    async for stored in bus.read_all(length + 1, info["state"]["last_seq"] if info else 0):
        if any(event.texts for event in _forgetting(stored, decode(*stored))):
            raise ForgottenMeanwhile


def _forgetting(stored: Stored, record: Record | None) -> list[Forgotten]:
    events = record.events if record and stored.subject == f"{LOG}.gateway" else []
    return [event for event in events if isinstance(event, Forgotten)]
