"""Who flies."""

from collections import Counter
from collections.abc import Collection

from crows_boss.modes import mode_of
from crows_shared.protocol.calls import Mode
from crows_shared.settings import Settings
from crows_shared.state import Crow, Flock, Job
from crows_shared.state.trust import STRANGER


def candidates(flock: Flock, job: Job, chosen: Counter[str], without: Collection[str] = ()) -> list[str]:
    """The crows that may be given an attempt, best first. `chosen` counts those given out in this turn."""
    mock = job.mock if job.listed else flock.mock

    def rank(crow: Crow) -> tuple[int, ...]:
        level = flock.level(crow, job.task_type, mock)
        load = len(crow.jobs) + chosen[crow.name]
        resting = crow.name in flock.conditions
        if job.listed:
            return resting, -level, load
        away = crow.outside and crow.name not in job.awake
        return resting, away, level == STRANGER, load > 0, -level, load

    pool = [crow for crow in flock.pool(job) if crow.name != job.requester]
    if mock and not job.listed and any(crow.token_hash for crow in pool):
        # A placeholder must not stand in for real work, nor real work be mixed into a placeholder.
        begun_on_mock = job.mock or any(not crow.outside for crow in pool if crow.name in job.crows)
        pool = [crow for crow in pool if (not crow.outside if begun_on_mock else crow.token_hash)]
    if len(job.attempts) > 1:
        pool = [crow for crow in pool if not flock.repository(job, crow)]
    able = (crow for crow in pool if crow.in_good_standing)
    return [crow.name for crow in sorted(able, key=rank) if crow.name not in without]


def crew(flock: Flock, job: Job, settings: Settings, chosen: Counter[str]) -> tuple[Mode, list[str]]:
    """The mode that can be flown, and a crow for each attempt. No crows if nobody may fly."""
    addressed = flock.crow(job.to or "")
    if addressed and flock.may_work(addressed, job):
        return "solo", [addressed.name]
    best = candidates(flock, job, chosen)
    if best and flock.repository(job, flock.crows[best[0].lower()]):  # changes cannot be merged as texts are
        return "solo", best[:1]
    best = [name for name in best if not flock.repository(job, flock.crows[name.lower()])]
    if job.mode and (crows := mode_of(job).crew(job, best, settings)):
        return job.mode, crows
    return "solo", best[:1]
