"""Coding agents' runs, and their changes from accepted to landed."""

from crows_shared.fold.jobs import advance, assign, folds_job, resume, start_over, touch
from crows_shared.fold.registry import folds
from crows_shared.protocol.events import (
    AgentJoined,
    AgentRan,
    ChangeAccepted,
    ChangeLanded,
    ChangeRemoved,
    ChangeReturned,
)
from crows_shared.state import Flock, Job


@folds(AgentJoined)
def _joined(flock: Flock, event: AgentJoined) -> bool:
    crow = flock.crows[event.crow.lower()]
    crow.reports, crow.repository = True, event.repository
    return True


@folds(AgentRan)
def _ran(flock: Flock, event: AgentRan) -> bool:
    flock.today.spent += event.run.dollars
    if job := flock.jobs.get(event.job):
        job.dollars += event.run.dollars
        if (attempt := job.open_attempt(event.attempt)) and attempt.crow == event.crow:
            attempt.run = event.run
        touch(flock, job)
    return True


@folds(ChangeAccepted)
def _accepted(flock: Flock, event: ChangeAccepted) -> bool:
    """An answer of the owner's that got in first wins over Boss's decision."""
    job = flock.jobs.get(event.job)
    stages = ("approved",) if event.reviewed else ("flying", "output_asked")
    if job is None or job.stage not in stages or not (job.all_judged and job.change):
        return False
    advance(flock, job, "landing")
    job.accepted, job.landed, job.before = event, None, None
    return True


@folds(ChangeLanded)
def _landed(flock: Flock, event: ChangeLanded) -> bool:
    job = flock.jobs.get(event.job)
    if (
        not (job and job.stage == "landing" and job.change and job.change.commit == event.commit)
        or job.landed
    ):
        return False
    job.landed = event
    resume(flock, job)
    return True


@folds_job(ChangeReturned, "landing")
def _returned(flock: Flock, job: Job, _: ChangeReturned) -> None:
    assert job.landed
    attempt = next(each for each in job.attempts if each.work)
    attempt.sent_back, attempt.not_landed, attempt.sent_back_by = attempt.work, job.landed.problem, ()
    advance(flock, job, "flying")
    start_over(flock, attempt)
    assign(flock, job, attempt, attempt.crow)
    flock.budgets[job.id].woken = flock.seq
    job.accepted, job.landed, job.landings_failed = None, None, job.landings_failed + 1


@folds(ChangeRemoved)
def _removed(flock: Flock, event: ChangeRemoved) -> bool:
    if (removal := flock.removals.get(event.job)) is None:
        return False
    removal.problem = event.problem
    if not event.problem:
        del flock.removals[event.job]
    return True
