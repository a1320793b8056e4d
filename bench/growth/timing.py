"""Timing the same actions on a small and a large flock in turn, and saying how they compare."""

import os
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

import msgspec

from bench.rig import table

TARGET = 1.2


def processor_seconds(pid):
    """Of a process's threads and its running children, to the nanosecond (Linux)."""
    threads = list(Path(f"/proc/{pid}/task").iterdir())
    children = [child for each in threads for child in (each / "children").read_text().split()]
    own = sum(int((each / "schedstat").read_text().split()[0]) for each in threads) / 1e9
    return own + sum(map(processor_seconds, children))


class Watch:
    """What each action took on one flock, and the bytes that it returned.

    With `cpu` it counts the processor time of the flock at `pid`, or with none that of commands as they end.
    """

    def __init__(self, cpu, pid=None):
        self.samples = defaultdict(list)
        self._cpu, self._pid = cpu, pid

    def _now(self):
        if not self._cpu:
            return time.perf_counter()
        return processor_seconds(self._pid) if self._pid else sum(os.times()[2:4])

    async def __call__(self, name, action):
        started = self._now()
        reply = await action
        took = (self._now() - started) * 1000
        size = len(reply if isinstance(reply, bytes) else msgspec.json.encode(reply, enc_hook=str))
        self.samples[name].append((took, size))
        return reply


class Row(NamedTuple):
    name: str
    small: float
    large: float
    ratio: float
    returned: float = 1.0  # the large flock's bytes over the small one's

    @property
    def verdict(self):
        return (
            "met" if self.ratio <= TARGET else "in step" if self.ratio <= TARGET * self.returned else "missed"
        )


async def compare_each(turns, flocks, rounds, cpu):
    """One after another, so that none is timed in the wake of a heavier one."""
    return [row for turn in turns for row in await compare(turn, flocks, rounds, cpu)]


async def compare(turn, flocks, rounds, cpu):
    """A row for each action that `turn(flock, watch, round)` times. Round 0 only warms the caches."""
    watches = [Watch(cpu, getattr(flock, "pid", None)) for flock in flocks]
    for number in range(1 + rounds):
        sides = list(zip(flocks, watches, strict=True))
        for flock, watch in sides[:: -1 if number % 2 else 1]:
            await turn(flock, watch if number else Watch(False), number)
    small, large = (watch.samples for watch in watches)
    return [_row(name, small[name], large[name]) for name in small]


def _row(name, small, large):
    (took, size), (larger_took, larger_size) = (
        map(median, zip(*each, strict=True)) for each in (small, large)
    )
    return Row(name, took, larger_took, larger_took / took, larger_size / size if size else 1.0)


def show(title, rows):
    """The worst first. What is returned is shown only where it differs."""
    table(
        [title, "Small", "Large", "Ratio", "Returned", ""],
        *(
            [*row[:4], "" if 0.9 < row.returned < 1.1 else row.returned, row.verdict]
            for row in sorted(rows, key=lambda row: -row.ratio)
        ),
    )


def summarise(groups):
    def line(title, rows):
        met = [row for row in rows if row.verdict == "met"]
        others = (
            ", ".join(f"{row.name} {row.ratio:.1f}" for row in rows if row.verdict == verdict)
            for verdict in ("in step", "missed")
        )
        span = f"{min(row.large for row in met):,.1f}-{max(row.large for row in met):,.1f}" if met else ""
        return [title, f"{len(met)} of {len(rows)}", span, *others]

    head = ["", f"Within {TARGET}", "Those, when large", "In step with what is returned", "Missed"]
    table(head, *(line(*group) for group in groups.items()))
