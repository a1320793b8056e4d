"""The order among a list's jobs: which must be accepted before which."""

from collections.abc import Iterable

from crows_shared.state import Flock, Job


def propose(flock: Flock, job: Job, after: Iterable[str]) -> None:
    """A plan's proposals replace the last plan's. One that would close a cycle is void."""
    marked = tuple(id for id in job.after if id not in job.proposed)
    others = (flock.jobs.get(id) for id in dict.fromkeys(after) if id not in marked)
    job.proposed = tuple(
        other.id for other in others if other and other.nest == job.nest and not leads_to(flock, other, job)
    )
    job.after = marked + job.proposed


def leads_to(flock: Flock, start: Job, goal: Job) -> bool:
    """Whether `start` is `goal`, or waits for it through any number of open jobs."""
    seen, left = {start.id}, [start]
    while left and goal.id not in seen:
        new = set(left.pop().after) - seen
        seen |= new
        left += filter(None, map(flock.jobs.get, new))
    return goal.id in seen
