"""Boss's turn: step each job that changed, move trust, start runs, obey orders, and fill the free slots."""

import random
from collections.abc import Iterator
from functools import partial

from crows_boss import idle, lists, orders, pacing, permissions, trust
from crows_boss.budgets.pending import PendingBudget
from crows_boss.dispatch import Dispatcher, Runners
from crows_boss.jobs import plans
from crows_boss.jobs.outcomes import fail
from crows_boss.jobs.stages import JobSteps
from crows_shared.log.loop import Rules
from crows_shared.protocol.events import ClockSetBack, Decision
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job

CLOCK_SLACK = 5.0
"""Seconds by which hosts' clocks may differ, and the least time between two reports that they differ more."""


class Boss(Rules):
    """In a private flock, `since` is the seq at which it opened: older work is left where it is."""

    def __init__(
        self,
        settings: Settings,
        runners: Runners,
        since: int | None = None,
        dice: random.Random | None = None,
    ) -> None:
        super().__init__()
        self._settings = settings
        self._since = since
        self._dice = dice or random.Random()
        self._pending = PendingBudget(settings)
        self._steps = JobSteps(settings, self._pending, self._dice, since, self.faults)
        self._dispatcher = Dispatcher(settings, self._pending, runners, since, self.faults)
        self._idle_checked = (0, 0)
        self._clock_reported = 0.0

    def for_job(self, flock: Flock, job: Job, now: float) -> Decision:
        if updated := plans.update_stall(flock, job):
            return updated
        is_older = flock.budgets[job.id].woken <= (self._since or 0)
        if job.stage in ("ready", "flying") and is_older and not job.offers:
            return []
        return self._steps.step(flock, job, now)

    def give_up(self, job: Job, why: str) -> Decision:
        return fail(job, why)

    def for_flock(self, flock: Flock, now: float) -> Iterator[Decision]:
        self.due_at, settings = None, flock.limited(self._settings)
        try:
            if flock.latest > now + CLOCK_SLACK and abs(now - self._clock_reported) > CLOCK_SLACK:
                self._clock_reported = now
                yield [ClockSetBack()]
            yield self.faults.attempt("Counting answers", partial(trust.count, flock))
            yield self.faults.attempt("Offering permissions", partial(permissions.offer, flock))
            for id, sent in flock.sent_lists.items():
                yield self.faults.attempt(f"List {id}", partial(lists.start_run, flock, sent, settings))
            yield orders.obey(flock, settings, self.faults)
            for who in flock.conditions:
                yield self.faults.attempt(f"Pacing {who}", partial(pacing.pace, flock, who, now, self._dice))
            yield from self._steps.watch_leases(flock, now)
            yield from self._dispatcher.direct(flock, now)
            self.due_at = self._dispatcher.due_at
            yield from self._steps.launch(flock)
            if self._since is None and self._idle_checked != (check := (int(now), len(flock.crows))):
                self._idle_checked = check
                yield idle.propose(flock, settings, now)
        finally:
            self._pending.clear()
            self._steps.end_turn()
