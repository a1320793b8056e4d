"""Erasing from the text store: what has been forgotten, and bundles that no record names.

Every gateway does it, from the state alone, so whichever runs next finishes what a crash left.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from crows_gateway.forgetting import rewriting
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
_REWRITING = "An erasure was cut short. To finish it, the text store is being rewritten."


def is_swept(flock: Flock) -> bool:
    return not flock.erasing and flock.texts_swept >= flock.texts_closed


async def last_bundle(gateway: Gateway) -> int:
    return int((await rewriting.stream_info(gateway.service.bus))["state"]["last_seq"])


class Sweeper:
    def __init__(self, gateway: Gateway, last: int) -> None:
        self._gateway = gateway
        self._flock = gateway.flock
        self._bus = gateway.service.bus
        self._last = last  # as of the last look
        self._been_round = asyncio.Event()
        self._missing_since: dict[int, float] = {}
        # The `reconnects` at which the sweep under way began. One from before this start has none of them.
        self._began_on = None if is_swept(self._flock) else -1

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
        while True:
            try:
                await gateway.scrub()
                if self._began_on is not None or not is_swept(self._flock):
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

    async def _sweep(self) -> None:
        """One event's texts at a time, so that a long erasure keeps its progress."""
        began_on = self._bus.reconnects
        if self._began_on not in (None, began_on):  # NATS may have been killed in the middle of a deletion
            await rewriting.plan_after_crash(self._bus)
        self._began_on = began_on
        await self._rewrite()
        flock, through = self._flock, self._flock.texts_closed
        upto = min((seq for places in flock.erasing.values() for seq in places.values()), default=flock.seq)
        due = {number: set(places) for number, places in flock.erasing.items() if upto in places.values()}
        await self._each(due, lambda number: self._erase(number, due[number]))
        await self._each(await self._leftovers(through), lambda number: self._bus.overwrite(TEXTS, number))
        await self._rewrite()  # another gateway may have begun to, and it deletes without overwriting
        await self._check_connection()

        def rule(_: RuleContext) -> tuple[Decision, str]:
            return [] if is_swept(flock) else [Erased(upto, through)], ""

        await self._gateway.commit(rule)
        if is_swept(flock):
            self._began_on = None

    async def _rewrite(self) -> None:
        if plan := await rewriting.unfinished(self._bus):
            log.warning(_REWRITING)
            if self._flock.texts_closed < plan.end:  # so that a bundle is either named or left over
                await self._gateway.commit(lambda _: ([Forgotten("", plan.end)], ""))
            leftovers = set(await self._leftovers(plan.end))
            await rewriting.carry_out(self._bus, plan, self._flock.erasing, leftovers, self._check_connection)

    async def _check_connection(self) -> None:
        await self._gateway.follower.catch_up()
        if self._bus.reconnects != self._began_on:
            raise Unavailable("The connection to NATS broke during an erasure.")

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
