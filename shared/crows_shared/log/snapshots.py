"""The state as bytes, so that start-up reads only the end of the log. It holds no text."""

import gc
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile

import msgspec
from msgspec.structs import replace

from crows_shared.log.bus import MAX_BYTES, Bus, patiently
from crows_shared.protocol import subjects
from crows_shared.protocol.calls import Source
from crows_shared.protocol.text import Text
from crows_shared.state import Flock, Job

FORMAT = 16
"""Raise it when the state or a fold changes. Snapshots in another format are rebuilt from the log."""

_PART_BYTES = MAX_BYTES - 100


_FEW_SOURCES = 20


class _Shared(msgspec.Struct):
    """The first sources of some jobs, which are left out of each. A list's jobs all have its documents."""

    sources: tuple[Source[Text], ...]
    jobs: list[str]


class _Snapshot(msgspec.Struct):
    format: int
    flock: Flock
    shared: list[_Shared] = []


class _Part(msgspec.Struct):
    position: int
    parts: int
    data: bytes


def freeze(flock: Flock) -> bytes:
    shared, jobs = _share(flock), dict(flock.jobs)
    for each in shared:
        for id in each.jobs:
            jobs[id] = replace(jobs[id], sources=jobs[id].sources[len(each.sources) :])
    return zlib.compress(msgspec.msgpack.encode(_Snapshot(FORMAT, replace(flock, jobs=jobs), shared)), 1)


def _share(flock: Flock) -> list[_Shared]:
    alike: dict[tuple[str, Source[Text]], list[Job]] = {}
    for job in flock.jobs.values():
        if len(job.sources) > _FEW_SOURCES:
            alike.setdefault((job.nest, job.sources[0]), []).append(job)
    return [_Shared(_common_start(jobs), [job.id for job in jobs]) for jobs in alike.values()]


def _common_start(jobs: list[Job]) -> tuple[Source[Text], ...]:
    start = jobs[0].sources
    for job in jobs:
        if job.sources is not start and job.sources[: len(start)] != start:
            pairs = zip(job.sources, start, strict=False)
            start = tuple(same for same, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return start


def thaw(data: bytes | None) -> Flock:
    """The flock in a snapshot or, if there is no usable one, the flock before any event."""
    with suppress(zlib.error, msgspec.DecodeError), _long_lived():
        snapshot = msgspec.msgpack.decode(zlib.decompress(data or b""), type=_Snapshot)
        if snapshot.format == FORMAT:
            for each in snapshot.shared:
                for job in map(snapshot.flock.jobs.__getitem__, each.jobs):
                    job.sources = each.sources + job.sources
            return snapshot.flock
    return Flock()


@contextmanager
def _long_lived() -> Iterator[None]:
    """What is made here goes straight to the oldest generation. Collecting it was a fifth of a large thaw."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()
        gc.enable()


async def publish(bus: Bus, position: int, data: bytes) -> None:
    """For the other services to start from, in as many messages as it takes."""
    pieces = [data[start : start + _PART_BYTES] for start in range(0, len(data), _PART_BYTES)]
    for number, piece in enumerate(pieces):
        part = msgspec.msgpack.encode(_Part(position, len(pieces), piece))
        await bus.store(f"{subjects.SNAPSHOT}.{number}", part, patience=0)


async def latest(bus: Bus) -> bytes | None:
    """None also if its parts are of two snapshots, as after a crash between them."""

    async def part(number: int) -> _Part | None:
        subject = f"{subjects.SNAPSHOT}.{number}"
        if found := await patiently(lambda: bus.get(subjects.SNAPSHOTS, last_by_subj=subject)):
            with suppress(msgspec.DecodeError):
                return msgspec.msgpack.decode(found.data, type=_Part)
        return None

    if (first := await part(0)) is None:
        return None
    rest = [await part(number) for number in range(1, first.parts)]
    pieces = [each.data for each in (first, *rest) if each and each.position == first.position]
    return b"".join(pieces) if len(pieces) == first.parts else None
