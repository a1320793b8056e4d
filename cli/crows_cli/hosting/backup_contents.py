"""What goes into a backup: the log up to a position, and the text that it names and has not forgotten."""

import asyncio
from collections.abc import AsyncIterator

from crows_cli.hosting.backup_file import NOBODY, WRITERS, Bundled, Written
from crows_shared.errors import Refusal
from crows_shared.log import text_store
from crows_shared.log.bus import Bus
from crows_shared.log.follower import Follower
from crows_shared.protocol import bundles
from crows_shared.protocol.subjects import LOG
from crows_shared.state import Flock

_READ_AHEAD = 32


class ForgottenMeanwhile(Refusal):
    def __init__(self) -> None:
        super().__init__("Text was forgotten while the backup was taken. Delete it, and take another.", 409)


def written(writer: str, body: bytes) -> Written:
    """What no service wrote counts for nothing, but must keep its position."""
    return Written(writer, body) if writer in WRITERS else Written(NOBODY, b"")


async def contents(bus: Bus, length: int) -> AsyncIterator[Written | Bundled]:
    """Memory holds what is open in the flock, and a byte for each bundle."""
    follower, named = Follower(bus, flock := Flock()), bytearray(1)

    def note_bundles(_: object) -> None:
        for number in follower.bundles:
            named.extend(bytes(max(0, number + 1 - len(named))))
            named[number] = True

    follower.listeners.append(note_bundles)
    async for stored in bus.read_all(1, length):
        await follower.take(stored)
        yield written(stored.subject.removeprefix(f"{LOG}."), stored.data)
    follower.listeners.clear()

    for start in range(1, len(named), _READ_AHEAD):
        numbers = [number for number in range(start, min(start + _READ_AHEAD, len(named))) if named[number]]
        fetched = await asyncio.gather(*(text_store.fetch(bus, number) for number in numbers))
        for number, bundle in zip(numbers, fetched, strict=True):
            gone = flock.erasing.get(number, ())  # the gateway may not have erased them yet
            yield Bundled(number, bundles.encode(text_store.without(bundle, gone)))
    if flock.texts_closed >= len(named):  # the restored store must number its next bundle above this
        yield Bundled(flock.texts_closed, bundles.encode([]))

    seq, info = flock.seq, await bus.stream_info()
    async for stored in bus.read_all(length + 1, info["state"]["last_seq"] if info else 0):
        await follower.take(stored)
        if any(number < len(named) and max(at.values()) > seq for number, at in flock.erasing.items()):
            raise ForgottenMeanwhile
