"""The state as bytes, so that start-up reads only the end of the log."""

import zlib
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from crows_shared.protocol.calls import Source
from crows_shared.state import Flock

FORMAT = 4
"""Raise it when the state or a fold changes. Snapshots in another format are rebuilt from the log."""


class _Snapshot(msgspec.Struct):
    format: int
    flock: Flock
    sources: list[tuple[tuple[Source, ...], list[str]]]  # each set once, with the jobs that share it


def freeze(flock: Flock) -> bytes:
    jobs, sharing = dict(flock.jobs), dict[tuple[Source, ...], list[str]]()
    for job in flock.jobs.values():
        if job.sources:
            sharing.setdefault(job.sources, []).append(job.id)
            jobs[job.id] = replace(job, sources=())
    snapshot = _Snapshot(FORMAT, replace(flock, jobs=jobs), list(sharing.items()))
    return zlib.compress(msgspec.json.encode(snapshot), 1)


def thaw(data: bytes | None) -> Flock:
    """The flock in a snapshot or, if there is no usable one, the flock before any event."""
    with suppress(zlib.error, msgspec.DecodeError):
        snapshot = msgspec.json.decode(zlib.decompress(data or b""), type=_Snapshot)
        if snapshot.format == FORMAT:
            for sources, jobs in snapshot.sources:
                for job in jobs:
                    snapshot.flock.jobs[job].sources = sources
            return snapshot.flock
    return Flock()
