"""Erasing from the text store: what has been forgotten, and bundles that no record names.

Every gateway does it, from the state alone, so whichever runs next finishes what a crash left.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from crows_gateway.gateway import Gateway, RuleContext
from crows_gateway.history.archive_file import CHECKED
from crows_shared.log import text_store
from crows_shared.log.bus import Overtaken, Unavailable, patiently
from crows_shared.log.follower import REPLICA_LAG
from crows_shared.protocol.events import Decision, Erased, Forgotten
from crows_shared.protocol.subjects import KEPT, TEXTS
from crows_shared.state import Flock

log = logging.getLogger(__name__)

LOOK_EVERY = 60
"""Seconds between looks for leftovers. Each covers only what was there at the one before."""
FIRST_ROUND = 5
_AT_ONCE = 16
_OVERWRITES_FIRST = (2, 10)
"""Later servers mark a message as deleted first. Killed then, they never overwrite it."""
_CUT_SHORT = (
    "An erasure was cut short, and is being finished. If nats-server itself was killed at that moment, its "
    "files may keep a piece of the text. To be sure, restore a new backup into an empty store."
)


def is_swept(flock: Flock) -> bool:
    return not flock.erasing and flock.texts_swept >= flock.texts_closed


async def last_bundle(gateway: Gateway) -> int:
    info = await gateway.service.bus.stream_info(TEXTS)
    if info is None:
        raise Unavailable("NATS has not loaded the text store.")
    return int(info["state"]["last_seq"])


class Sweeper:
    def __init__(self, gateway: Gateway, last: int) -> None:
        self._gateway = gateway
        self._flock = gateway.flock
        self._bus = gateway.service.bus
        self._last = last  # as of the last look
        self._been_round = asyncio.Event()
        self._missing_since: dict[int, float] = {}

    @classmethod
    async def open(cls, gateway: Gateway) -> "Sweeper":
        """Before the other services of this process start to write."""
        return cls(gateway, await patiently(lambda: last_bundle(gateway)))

    async def first_round(self) -> None:
        """A private flock may end at once, so its command waits a while for what a crash left."""
        with suppress(TimeoutError):
            async with asyncio.timeout(FIRST_ROUND):
                await self._been_round.wait()

    async def run(self) -> None:
        gateway, next_look = self._gateway, 0.0
        connection = -1
        while True:
            if connection != (connection := self._bus.reconnects):
                self._warn_if_cut_short()
            try:
                await gateway.scrub()
                if not is_swept(self._flock):
                    await self._sweep()
                elif time.monotonic() >= next_look:
                    await self._look()
                    next_look = time.monotonic() + LOOK_EVERY
                else:
                    self._been_round.set()
                    await gateway.follower.until(
                        lambda: gateway.writer.has_erased or not is_swept(self._flock),
                        next_look - time.monotonic(),
                    )
            except (Overtaken, Unavailable) as error:
                await gateway.service.recover(error)

    def _warn_if_cut_short(self) -> None:
        server = self._bus.client.connected_server_version
        if self._flock.erasing and (server.major, server.minor) > _OVERWRITES_FIRST:
            log.warning(_CUT_SHORT)

    async def _sweep(self) -> None:
        """One event's texts at a time, so that a long erasure keeps its progress."""
        flock, through = self._flock, self._flock.texts_closed
        upto = min((seq for places in flock.erasing.values() for seq in places.values()), default=flock.seq)
        due = {number: set(places) for number, places in flock.erasing.items() if upto in places.values()}
        await self._each(due, lambda number: self._erase(number, due[number]))
        await self._each(await self._leftovers(through), lambda number: self._bus.overwrite(TEXTS, number))

        def rule(_: RuleContext) -> tuple[Decision, str]:
            return [] if is_swept(flock) else [Erased(upto, through)], ""

        await self._gateway.commit(rule)

    async def _erase(self, number: int, places: set[int]) -> None:
        """A bundle that stays missing is lost, and must not hold up the erasure of all others."""
        try:
            await text_store.erase(self._bus, number, places)
            self._missing_since.pop(number, None)
        except text_store.MissingText:
            if time.monotonic() < self._missing_since.setdefault(number, time.monotonic()) + REPLICA_LAG:
                raise

    async def _look(self) -> None:
        """Once `Forgotten` is in the log no record can bring the leftovers, and the next sweep takes them."""
        through = self._last
        if await self._leftovers(through):
            await self._gateway.commit(lambda _: ([Forgotten("", through)], ""))
        elif through > self._checked:
            self._gateway.writer.note_checked(through)
        self._last = await last_bundle(self._gateway)

    @property
    def _checked(self) -> int:
        return max(self._flock.texts_swept, self._gateway.archive.counts().get(CHECKED, 0))

    async def _leftovers(self, through: int) -> list[int]:
        """The archive has every bundle that a record names. Only those since the last check are looked at."""
        after, found = self._checked, []
        query = "SELECT bundle FROM texts WHERE bundle > ? AND bundle <= ? AND place = 0"
        named = {number for (number,) in self._gateway.archive.db.execute(query, (after, through))}

        async def look_at(number: int) -> None:
            if (stored := await self._bus.get(TEXTS, seq=number)) and not stored.subject.startswith(KEPT):
                found.append(number)

        await self._each((number for number in range(after + 1, through + 1) if number not in named), look_at)
        return found

    async def _each(self, numbers: Iterable[int], step: Callable[[int], Awaitable[None]]) -> None:
        wanted = sorted(numbers)
        for start in range(0, len(wanted), _AT_ONCE):
            await self._gateway.follower.catch_up()  # which fails if NATS has come back with another log
            steps = map(step, wanted[start : start + _AT_ONCE])
            for failure in filter(None, await asyncio.gather(*steps, return_exceptions=True)):
                raise failure
