"""Writing the new log, and verifying it.

The same old log always gives the same writes, and each is stored only in its own place. So a conversion
that was killed carries on by making them again, and two at once store each write once.
"""

import zlib
from collections.abc import AsyncIterable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from crows_boss.format_1 import records
from crows_boss.format_1.translation import Part, Translator
from crows_shared.errors import Refusal
from crows_shared.log.bus import MAX_BYTES, Bus, Overtaken, Unavailable
from crows_shared.log.follower import Follower, decode
from crows_shared.protocol import bundles
from crows_shared.protocol.events import FORMAT, Record
from crows_shared.protocol.subjects import IMPORTED, LOG, STREAM, TEXT, TEXTS
from crows_shared.state import Flock

BATCH_BYTES = 200_000
"""Every write is synced, so old records share one until their events or their texts come to this."""

_SUBJECT = f"{LOG}.{IMPORTED}.boss"
_encode = msgspec.json.Encoder().encode


async def convert(
    bus: Bus, old: AsyncIterable[tuple[str, bytes]], length: int, snapshot: bytes | None = None
) -> None:
    """`old` is each of the `length` old records, after its writer. The new streams must exist."""
    translator, remembered = Translator(), _thaw(snapshot)
    batches, position = _Batches(bus, translator, length, await _cuts(bus)), 0
    async for writer, data in old:
        position += 1
        record = records.read(position, writer, data)
        await batches.add(position, translator.translate(position, writer, record))
        if record and remembered and (remembered["position"], remembered["now"]) == (position, record.at):
            _check_against_release(translator.flock, remembered)
    await batches.finish()
    await _check_stored(bus, translator.flock, batches.written)


async def is_complete(bus: Bus) -> bool:
    """Whether the new log reaches the end of the old one, as that stood."""
    last = await bus.get(STREAM, last_by_subj=_SUBJECT)
    return last is not None and len(set(_progress(decode(*last)))) == 1


async def _cuts(bus: Bus) -> list[int]:
    """The old positions at which the batches stored so far end."""
    last = await bus.get(STREAM, last_by_subj=_SUBJECT)
    return [_progress(decode(*stored))[0] async for stored in bus.read_all(1, last.position if last else 0)]


def _progress(batch: Record | None) -> tuple[int, int]:
    if batch is None or not batch.mark:
        raise Refusal(f"{STREAM} holds a record that the conversion did not write.", 500)
    through, length = map(int, batch.mark.split(" of "))
    return through, length


class _Batches:
    """A batch is stored before its bundles, so that its end is on record even if the old log has grown."""

    def __init__(self, bus: Bus, translator: Translator, length: int, cuts: list[int]) -> None:
        self.written = 0
        self._bus = bus
        self._texts = translator.texts
        self._length = length
        self._cuts = cuts
        self._parts: list[msgspec.Raw] = []
        self._size = 0
        self._at = 0.0
        self._through = -1

    async def add(self, position: int, parts: list[Part]) -> None:
        for part in parts:
            self._parts.append(msgspec.Raw(_encode(part)))
            self._size += len(self._parts[-1])
            self._at = part[1].at
        if self.written < len(self._cuts):
            is_full = position == self._cuts[self.written]
        else:
            is_full = max(self._size, self._texts.unwritten_bytes) > BATCH_BYTES
        if is_full:
            await self._write(position)

    async def finish(self) -> None:
        if self._through != self._length:
            await self._write(self._length)

    async def _write(self, through: int) -> None:
        texts, mark, parts = self._texts.take(), f"{through} of {self._length}", self._parts
        batch = Record(FORMAT, self._at, [], texts=tuple(texts), parts=parts, mark=mark)  # type: ignore[arg-type]
        self._parts, self._size, self._through, self.written = [], 0, through, self.written + 1
        stored = await self._store(STREAM, _SUBJECT, self.written, _encode(batch))
        found = msgspec.json.decode(stored, type=Record)
        if _progress(found)[0] != through:
            raise Unavailable("Another Boss has converted a different part of the old log.")
        if stored != _encode(replace(batch, mark=found.mark)):
            raise _differs(STREAM)
        for number, bundle in texts.items():
            body = bundles.encode(bundle)
            if await self._store(TEXTS, f"{TEXT}.boss", number, body) != body:
                raise _differs(TEXTS)

    async def _store(self, stream: str, subject: str, position: int, body: bytes) -> bytes:
        """What is read back from `position`, whoever stored it."""
        if len(body) > MAX_BYTES + 40_000:
            raise Refusal(f"A record near {self._through} comes to {len(body):,} bytes when converted.", 500)
        with suppress(Overtaken):
            await self._bus.store(subject, body, after=position - 1, stream=stream)
        if (found := await self._bus.get(stream, seq=position)) is None:
            raise Unavailable(f"NATS could not find message {position} of {stream}.")
        return found.data


def _differs(stream: str) -> Refusal:
    return Refusal(f"{stream} does not hold what the old log converts to.", 500)


async def _check_stored(bus: Bus, expected: Flock, length: int) -> None:
    """Read the new log as every service will, with all the text that it names."""
    follower = Follower(bus, Flock(), with_texts=True)
    await follower.reach(length)
    found = follower.flock
    if (
        replace(expected, position=found.position, heads=found.heads, now=found.now, latest=found.latest)
        != found
    ):
        raise _differs(STREAM)


def _thaw(snapshot: bytes | None) -> dict[str, Any] | None:
    """The state as the release last saved it, if that can be read."""
    with suppress(zlib.error, msgspec.DecodeError):
        saved = msgspec.json.decode(zlib.decompress(snapshot or b""), type=dict[str, Any])
        return saved["flock"] if saved.get("format") == 1 else None
    return None


def _check_against_release(flock: Flock, old: dict[str, Any]) -> None:
    """The one check that does not rest on today's fold."""
    ledgers = ("real_ledger", "mock_ledger")
    compared: dict[str, tuple[object, object]] = {
        "seqs": (flock.seq, old["seq"]),
        "trust": ([msgspec.to_builtins(getattr(flock, name)) for name in ledgers], [old[n] for n in ledgers]),
        "tokens": (flock.token_holders, old["token_holders"]),
        "quarantines": (
            {name: crow.case for name, crow in flock.crows.items()},
            {name: crow.get("case", "") for name, crow in old["crows"].items()},
        ),
        "open asks": (list(flock.asks), list(old["asks"])),
        "open work": (
            {id: job.stage for id, job in flock.jobs.items()},
            {id: job["stage"] for id, job in old["jobs"].items()},
        ),
    }
    if differing := [what for what, (now, was) in compared.items() if now != was]:
        raise Refusal(f"Its {' and '.join(differing)} would differ from what the release had saved.", 500)
