"""The Sentry's turn: triage new items, judge deliveries, and act on the owner's rulings."""

from collections.abc import Iterator

from crows_sentry import rulings, triage
from crows_sentry.watch import Patrol
from crows_shared.events import Decision
from crows_shared.names import SENTRY
from crows_shared.service import Rules
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job


class Sentry(Rules):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def for_job(self, flock: Flock, job: Job, now: float) -> Decision:
        return triage.plan(flock, job, self._settings) if job.stage == "triage" else []

    def for_flock(self, flock: Flock, now: float) -> Iterator[Decision]:
        if errand := next(iter(flock.errands[SENTRY].values()), None):
            yield rulings.rule(flock, errand, self._settings.jev_threshold)
            return  # what follows must see whom that reinstated
        watch = Patrol(flock, self._settings.jev_threshold)
        yield from map(watch.check, flock.unjudged.values())
        yield from map(watch.stop_offender, flock.suspects)
