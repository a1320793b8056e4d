"""The order among a list's jobs: which must be accepted before which."""

from collections.abc import Iterable

from crows_shared.protocol.events import Listed, Needs, Prerequisite
from crows_shared.state import Flock, Job


def link(flock: Flock, listed: Listed) -> list[Job]:
    """Give a run's jobs that have yet to fly their prerequisites in that run. Returns those that changed."""
    in_run, linked = {row.job for row in listed.rows}, []
    for row in listed.rows:
        if (job := flock.jobs.get(row.job)) and not job.round and (row.needs or job.after):
            needs = row.needs or Needs()
            linked.append((job, [id for id in job.proposed if id in in_run]))
            job.after = (*(listed.rows[place].job for place in needs.places), *needs.ticked)
            job.proposed, job.ticked, job.alone = (), needs.ticked, needs.alone
    for job, proposed in linked:
        propose(flock, job, proposed)
    return [job for job, _ in linked]


def propose(flock: Flock, job: Job, after: Iterable[str]) -> None:
    """A plan's proposals replace the last plan's. One that would close a cycle is void."""
    marked = tuple(id for id in job.after if id not in job.proposed)
    new = (id for id in dict.fromkeys(after) if id not in marked and not job.alone)
    job.proposed = tuple(id for id in new if _may_follow(flock, job, id))
    job.after = marked + job.proposed
    job.awaits = {id for id in job.after if id in flock.jobs}
    for id in job.awaits:
        flock.jobs[id].needed_by.add(job.id)
    attach_results(job, (), "")


def attach_results(job: Job, prerequisites: tuple[Prerequisite, ...], stage: str) -> None:
    """A result is one more document, so it is cited, searched, verified and forgotten like any other."""
    documents = job.documents
    job.prerequisites, job.read_at = prerequisites, stage
    job.sources = documents + job.results


def release(flock: Flock, closed: Job) -> list[Job]:
    """The jobs that awaited one which has closed."""
    waiting = list(filter(None, map(flock.jobs.get, sorted(closed.needed_by))))
    for job in waiting:
        job.awaits.discard(closed.id)
    return waiting


def _may_follow(flock: Flock, job: Job, id: str) -> bool:
    """A closed job is in no cycle. The gateway passes over one that is not of this list."""
    other = flock.jobs.get(id)
    return other is None or (other.nest == job.nest and not _leads_to(flock, other, job))


def _leads_to(flock: Flock, start: Job, goal: Job) -> bool:
    """Whether `start` is `goal`, or waits for it through any number of open jobs."""
    seen, left = {start.id}, [start]
    while left and goal.id not in seen:
        new = set(left.pop().after) - seen
        seen |= new
        left += filter(None, map(flock.jobs.get, new))
    return goal.id in seen
