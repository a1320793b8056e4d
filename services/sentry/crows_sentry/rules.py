"""The Sentry's turn: triage new items, judge deliveries, and act on the owner's rulings."""

from collections.abc import Iterator
from functools import partial

from crows_sentry import rulings, triage
from crows_sentry.inspection import Inspections
from crows_sentry.quarantine import Quarantines
from crows_sentry.watch import Watcher
from crows_shared.log.loop import Rules
from crows_shared.protocol.events import Decision
from crows_shared.protocol.names import SENTRY
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job


class Sentry(Rules):
    stages = ("triage",)

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._triage = triage.Triage(self.faults)
        self._inspections = Inspections()

    def for_job(self, flock: Flock, job: Job, now: float) -> Decision:
        return self._triage.step(flock, job, flock.limited(self._settings))

    def give_up(self, job: Job, why: str) -> Decision:
        return [triage.failed(job, why)]

    def for_flock(self, flock: Flock, now: float) -> Iterator[Decision]:
        yield from self._triage.ask(flock, flock.limited(self._settings))
        attempt, threshold = self.faults.attempt, flock.limited(self._settings).jev_threshold
        if command := next(iter(flock.commands[SENTRY].values()), None):
            step = partial(rulings.rule, flock, command, threshold)
            yield attempt(f"Ruling {command.id}", step, partial(command.refuse, SENTRY))
            return  # what follows must see whom that reinstated
        quarantines = Quarantines(flock)
        self._inspections.tidy(flock)
        watch = Watcher(flock, threshold, now, quarantines, self._inspections)
        for judged in watch.due():
            step, instead = partial(watch.check, judged), partial(watch.leave_unchecked, judged)
            yield attempt(f"Check {judged.post.id}", step, instead)
        for name in flock.last_hits:
            yield attempt(f"The hits of {name}", partial(quarantines.for_hits, name))
