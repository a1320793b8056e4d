"""Where outside crows wait for work."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from crows_shared.fold import Entry
from crows_shared.log.follower import Follower
from crows_shared.protocol.events import (
    ClockSetBack,
    Listed,
    Paced,
    Paused,
    Quarantined,
    Retired,
    Ruled,
    TokenChanged,
)


class WaitingAgents:
    """A record wakes only the crows that it concerns, so a crowd of idle ones costs the flock nothing."""

    def __init__(self, follower: Follower) -> None:
        self.awake: Counter[str] = Counter()  # how many calls each crow has waiting here
        self.left_at: dict[str, float] = {}  # when each crow's last such call ended
        self._flock = follower.flock
        self._wakeups: dict[str, asyncio.Event] = {}
        self.closing = asyncio.Event()
        follower.listeners.append(self._on_entries)

    @property
    def closed(self) -> bool:
        return self.closing.is_set()

    async def wait(self, name: str, condition: Callable[[], object], timeout: float) -> None:
        """Return once `condition` holds, the crow's rest changes, the time is up or the gateway closes."""
        self.awake[name] += 1
        rest = self._rest(name)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    while not (self.closed or condition() or self._rest(name) != rest):
                        await self._wakeups.setdefault(name, asyncio.Event()).wait()
        finally:
            self.awake[name] -= 1
            self.left_at[name] = time.time()
            if not self.awake[name]:
                del self.awake[name]
                self._wakeups.pop(name, None)

    def close(self) -> None:
        self.closing.set()
        self._wake(*self._wakeups)

    def _rest(self, name: str) -> float:
        condition = self._flock.conditions.get(name)
        return condition.ready_at if condition else 0

    def _on_entries(self, entries: list[Entry]) -> None:
        if not self._wakeups:
            return
        for job in filter(None, map(self._flock.jobs.get, self._flock.touched)):
            self._wake(*self._flock.awaited(job))
        for entry in entries:
            if isinstance(entry.event, Paused | Paced | Listed | ClockSetBack):
                self._wake(*self._wakeups)
            elif isinstance(entry.event, Quarantined | Ruled | Retired | TokenChanged):
                self._wake(entry.event.crow)

    def _wake(self, *names: str) -> None:
        for name in names:
            if wakeup := self._wakeups.pop(name, None):
                wakeup.set()
