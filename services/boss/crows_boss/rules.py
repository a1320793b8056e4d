"""Boss's turn: step each job that changed, obey orders, launch what fits, and fill the free slots."""

import random
from collections.abc import Iterator

from crows_boss import idle, orders
from crows_boss.budget import Tab
from crows_boss.jobs import Foreman
from crows_boss.outcomes import give_up
from crows_boss.tower import Sky, Tower
from crows_shared.events import Decision
from crows_shared.service import Rules
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job


class Boss(Rules):
    """In a private flock, `since` is the seq at which it opened: older work is left where it is."""

    def __init__(
        self, settings: Settings, sky: Sky, since: int | None = None, dice: random.Random | None = None
    ) -> None:
        self._settings = settings
        self._since = since
        self._tab = Tab(settings)
        self._foreman = Foreman(settings, self._tab, dice or random.Random(), private=since is not None)
        self._tower = Tower(settings, self._tab, sky, since)
        self._idle_checked = (0, 0)

    def for_job(self, flock: Flock, job: Job, now: float) -> Decision:
        if job.stage in ("ready", "flying") and flock.purses[job.id].woken <= (self._since or 0):
            return []
        return self._foreman.step(flock, job, now)

    def for_too_large(self, job: Job, why: str) -> Decision:
        return give_up(job, "failed", f"Its result cannot be kept. {why}")

    def for_flock(self, flock: Flock, now: float) -> Iterator[Decision]:
        try:
            yield orders.obey(flock, self._settings)
            yield from self._foreman.watch_leases(flock, now)
            yield from self._tower.direct(flock)
            yield from self._foreman.launch(flock)
            if self._since is None and self._idle_checked != (check := (int(now), len(flock.crows))):
                self._idle_checked = check
                yield idle.propose(flock, self._settings, now)
        finally:
            self._tab.clear()
            self._foreman.end_turn()
