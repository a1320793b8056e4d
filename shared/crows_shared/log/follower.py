"""Reads the log, in order and without gaps, into one process's copy of the flock."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
from nats.aio.msg import Msg

from crows_shared.errors import Refusal
from crows_shared.fold import Entry, fold, is_too_late
from crows_shared.log import text_store
from crows_shared.log.bus import Bus, Stored, Unavailable, is_replicated, patiently
from crows_shared.protocol import subjects
from crows_shared.protocol.events import FORMAT, Erased, Forgotten, Record
from crows_shared.state import Flock

log = logging.getLogger(__name__)

_READ_AHEAD = 32
REPLICA_LAG = 30
"""For this many seconds, a cluster that lacks a record or a bundle is taken to be changing its leader."""
NO_LOG_YET = "The log does not exist yet: Boss creates it when it starts."
_GONE = "NATS has not loaded the log. If its disk is full, make room and restart it; else restore a backup."
_records = msgspec.json.Decoder(Record)


class Replaced(Refusal):
    def __init__(self) -> None:
        super().__init__("The log is not the one that was read so far: it was restored or replaced.", 500)


class _Missing(Unavailable):
    pass


class _Versioned(msgspec.Struct):
    format: int


class Follower:
    """The server repeats each stored record on the feed. Whatever that misses is read by position."""

    def __init__(self, bus: Bus, flock: Flock, with_texts: bool = False) -> None:
        """`with_texts`, listeners find the texts of each record loaded. Else they are fetched at need."""
        self.bus = bus
        self.bundles: tuple[int, ...] = ()  # of the record that the listeners are being told of
        self.too_late: set[int] = set()  # records that are void because their texts had been collected
        self._with_texts = with_texts
        self.flock = flock
        self.listeners: list[Callable[[list[Entry]], None]] = []
        self._waiters: set[asyncio.Future[None]] = set()
        self._reading = asyncio.Lock()
        self._behind = asyncio.Event()
        self.failure: Exception | None = None
        self.answered = 0.0  # when the log was last heard from
        self._recognised = (-1, "")  # the connection and the stream that were last found to hold our log
        self._lacking_since: float | None = None

    async def start(self) -> None:
        """Read to the end of the log. Raises `Replaced` if listeners have built on another log's state."""
        await self.bus.client.subscribe(f"{subjects.FEED}.*", cb=self._on_feed)
        try:
            await patiently(self.catch_up)
        except Replaced:
            if self.listeners:
                raise
            self.flock, self.failure = Flock(), None
            await patiently(self.catch_up)

    @property
    def is_sure(self) -> bool:
        """Whether the log is known to be ours. A server that comes back may hold another."""
        return self._recognised[0] == self.bus.reconnects and not self.failure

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
        asked, connection, position = time.monotonic(), self.bus.reconnects, self.flock.position
        info = await self.bus.stream_info()
        if info is None:
            raise Unavailable(_GONE if position else NO_LOG_YET)
        if info["state"]["last_seq"] < position:
            raise self._lacking(info, Replaced())
        if self._recognised != (source := (connection, info["created"])):
            await self._recognise()
            self.flock.texts.drop_all()  # a restore can undo a bundle that no record has named yet
            self._recognised = source
        self.answered = max(self.answered, asked)
        try:
            await self.reach(info["state"]["last_seq"])
        except (_Missing, text_store.MissingText) as missing:
            raise self._lacking(info, Refusal(f"{missing} Restore it from a backup.", 500)) from None
        self._lacking_since = None

    async def reach(self, position: int) -> None:
        if self.flock.position >= position and not self.failure:
            return
        async with self._reading:
            while (start := self.flock.position + 1) <= position and not self.failure:
                wanted = range(start, min(start + _READ_AHEAD, position + 1))
                found = await asyncio.gather(*map(self._read, wanted))
                records = [
                    (stored.position, _writer(stored.subject), self._decoded(*stored)) for stored in found
                ]
                with suppress(text_store.MissingText):  # the record that needs it says so, if it counts
                    await self._load(*(record for _, _, record in records))
                for each in records:
                    await self._absorb(*each)
        if self.failure:
            raise self.failure

    async def take(self, stored: Stored) -> None:
        """Fold the next record, for a caller that reads the log itself."""
        await self._absorb(stored.position, _writer(stored.subject), self._decoded(*stored))

    async def _read(self, position: int) -> Stored:
        if stored := await self.bus.read(position):
            return stored
        raise _Missing(f"Record {position} is missing from the log.")

    async def _recognise(self) -> None:
        """A record's time tells it from whatever another history has in the same place."""
        position, at = self.flock.position, self.flock.now
        if position and (record := decode(*await self._read(position))) and record.at != at:
            self.failure = Replaced()
            raise self.failure

    def _lacking(self, info: dict[str, Any], fault: Refusal) -> Refusal:
        """The server lacks a record that it should have. Only in a cluster can waiting mend that."""
        self._lacking_since = self._lacking_since or time.monotonic()
        if is_replicated(info) and time.monotonic() < self._lacking_since + REPLICA_LAG:
            return Unavailable("The log's leader is not up to date yet.")
        self.failure = fault
        return fault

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
        if position > self.flock.position + 1 or not self.is_sure:
            self._behind.set()
        elif position == self.flock.position + 1:
            try:
                record = self._decoded(position, message.subject, message.data)
                await self._absorb(position, _writer(message.subject), record)
            except Unavailable:
                self._behind.set()

    def _decoded(self, position: int, subject: str, data: bytes) -> Record | None:
        with self._fatal():
            return decode(position, subject, data)

    def _needed(self, *records: Record | None) -> list[int]:
        counting = (
            each for each in records if self._with_texts and each and not is_too_late(self.flock, each)
        )
        return [number for each in counting for number in each.texts]

    async def _load(self, *records: Record | None) -> None:
        await text_store.load(self.bus, self.flock.texts, self._needed(*records))

    async def _absorb(self, position: int, writer: str, record: Record | None) -> None:
        while position == self.flock.position + 1 and not self.failure:
            if any(self.flock.texts.held(number) is None for number in self._needed(record)):
                await self._load(record)
            else:
                with self._fatal():
                    self._fold(position, writer, record)

    @contextmanager
    def _fatal(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # A listener may have missed this record. Only a restart from the snapshot is sound.
            self.failure = error
            self._behind.set()
            raise

    def _fold(self, position: int, writer: str, record: Record | None) -> None:
        flock = self.flock
        self.bundles = record.texts if record else ()
        if record and is_too_late(flock, record):
            self.bundles = ()
            self.too_late.add(position)
        entries = fold(flock, writer, record) if record else []
        if record and record.parts and writer.startswith(subjects.IMPORTED):
            for service, part in record.parts:
                self._tell(fold(flock, f"{subjects.IMPORTED}.{service}", part))
        self.answered = time.monotonic()
        flock.now = record.at if record else flock.now  # also of a repeat: `_recognise` goes by it
        flock.position = flock.heads[writer] = position
        self._tell(entries)
        if any(type(entry.event) in (Forgotten, Erased) for entry in entries):
            flock.texts.drop_all()
        flock.touched.clear()
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    def _tell(self, entries: list[Entry]) -> None:
        for listener in self.listeners:
            listener(entries)
        self.bundles = ()


def _writer(subject: str) -> str:
    """What follows the log's or the feed's prefix: a service, or `imported.` and a service."""
    return subject.split(".", 2)[2]


def decode(position: int, subject: str, data: bytes) -> Record | None:
    """None for what counts for nothing."""
    marks_ready = subject == subjects.READY
    if subject.rpartition(".")[2] not in subjects.SERVICES and not marks_ready:
        return None
    try:
        record = _records.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            _check_format(msgspec.json.decode(data, type=_Versioned).format)
        log.warning("Record %d is malformed and is skipped: %s", position, error)
        return None
    _check_format(record.format)
    return Record(record.format, record.at, [], mark=record.mark) if marks_ready else record


def _check_format(found: int) -> None:
    if found > FORMAT:
        raise Refusal(f"The log has format {found}, and this release reads {FORMAT}. Upgrade crows.", 500)
