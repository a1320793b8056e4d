"""A clock that is set back must not stretch a cooldown, a lease or a wait."""

from crows_shared.fold.registry import folds
from crows_shared.protocol.events import ClockSetBack
from crows_shared.state import Flock


@folds(ClockSetBack)
def _clock_set_back(flock: Flock, _: ClockSetBack) -> bool:
    now = flock.latest = flock.now

    def restart(timers: object, *names: str) -> None:
        for name in names:
            setattr(timers, name, min(now, getattr(timers, name)))

    for requester in flock.requesters.values():
        requester.requests = [min(now, at) for at in requester.requests]
        restart(requester, "struck_at")
    for crow in flock.crows.values():
        crow.hits = [min(now, at) for at in crow.hits]
        restart(crow, "worked_at", "heard_at", "spared_at")
    for job in flock.jobs.values():
        restart(job, "at")
        for attempt in job.attempts:
            restart(attempt, "offered_at", "claimed_at")
    for condition in flock.conditions.values():
        restart(condition, "since", "paced_at", "called_at")
    return True
