"""Reads the log, in order and without gaps, into one process's copy of the flock."""

import asyncio
import logging
import zlib
from collections.abc import Callable
from contextlib import suppress

import msgspec
from nats.aio.msg import Msg

from crows_shared import subjects
from crows_shared.bus import Bus, Unavailable
from crows_shared.errors import Refusal
from crows_shared.events import FORMAT, Record
from crows_shared.fold import Entry, fold
from crows_shared.state import Flock

log = logging.getLogger(__name__)

SNAPSHOT_FORMAT = 1
"""Raise it when the state or a fold changes. Snapshots in another format are rebuilt from the log."""

_READ_AHEAD = 32
_records = msgspec.json.Decoder(Record)


class _Versioned(msgspec.Struct):
    format: int


class _Snapshot(_Versioned):
    flock: Flock


def freeze(flock: Flock) -> bytes:
    return zlib.compress(msgspec.json.encode(_Snapshot(SNAPSHOT_FORMAT, flock)), 1)


def thaw(data: bytes | None) -> Flock:
    """The flock in a snapshot or, if there is no usable one, the flock before any event."""
    with suppress(zlib.error, msgspec.DecodeError):
        snapshot = msgspec.json.decode(zlib.decompress(data or b""), type=_Snapshot)
        if snapshot.format == SNAPSHOT_FORMAT:
            return snapshot.flock
    return Flock()


class Follower:
    """The server repeats each stored record on the feed. Whatever that misses is read by position."""

    def __init__(self, bus: Bus, flock: Flock) -> None:
        self.bus = bus
        self.flock = flock
        self.listeners: list[Callable[[list[Entry]], None]] = []
        self._waiters: set[asyncio.Future[None]] = set()
        self._reading = asyncio.Lock()
        self._behind = asyncio.Event()
        self.failure: Exception | None = None

    async def start(self) -> None:
        await self.bus.client.subscribe(f"{subjects.FEED}.*", cb=self._on_feed)
        await self.catch_up()

    async def run(self) -> None:
        """Close gaps, and look for a missed tail once a second."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._behind.wait()
            self._behind.clear()
            with suppress(Unavailable):
                await self.catch_up()

    async def catch_up(self) -> None:
        """Return once everything stored before this call has been folded."""
        info = await self.bus.stream_info()
        if info is None:
            raise Unavailable("The log does not exist yet: Boss creates it when it starts.")
        await self.reach(info["state"]["last_seq"])

    async def reach(self, position: int) -> None:
        if self.flock.position >= position and not self.failure:
            return
        async with self._reading:
            while (start := self.flock.position + 1) <= position and not self.failure:
                wanted = range(start, min(start + _READ_AHEAD, position + 1))
                for at, record in zip(wanted, await asyncio.gather(*map(self.bus.read, wanted)), strict=True):
                    self._absorb(at, *record)
        if self.failure:
            raise self.failure

    async def until(self, condition: Callable[[], object], timeout: float | None = None) -> bool:
        """Wait for the state to meet `condition`. False if the time ran out first."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not condition():
                    waiter = asyncio.get_running_loop().create_future()
                    self._waiters.add(waiter)
                    try:
                        await waiter
                    finally:
                        self._waiters.discard(waiter)
                return True
        return False

    async def _on_feed(self, message: Msg) -> None:
        position = int((message.headers or {}).get("Nats-Sequence", 0))
        if position > self.flock.position + 1:
            self._behind.set()
        self._absorb(position, message.subject, message.data)

    def _absorb(self, position: int, subject: str, data: bytes) -> None:
        if position != self.flock.position + 1 or self.failure:
            return
        try:
            self._fold(position, subject, data)
        except Exception as error:
            # A listener may have missed this record. Only a restart from the snapshot is sound.
            self.failure = error
            self._behind.set()
            raise

    def _fold(self, position: int, subject: str, data: bytes) -> None:
        flock = self.flock
        writer = subject.rpartition(".")[2]
        record = _decode(position, data)
        entries = fold(flock, writer, record) if record and writer in subjects.SERVICES else []
        flock.position = flock.heads[writer] = position
        for listener in self.listeners:
            listener(entries)
        flock.touched.clear()
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)


def _decode(position: int, data: bytes) -> Record | None:
    try:
        record = _records.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            _check_format(msgspec.json.decode(data, type=_Versioned).format)
        log.warning("Record %d is malformed and is skipped: %s", position, error)
        return None
    _check_format(record.format)
    return record


def _check_format(found: int) -> None:
    if found > FORMAT:
        raise Refusal(f"The log has format {found}, and this release reads {FORMAT}. Upgrade crows.", 500)
