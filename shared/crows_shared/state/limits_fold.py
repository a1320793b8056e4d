"""Raised limits. Work that was short of one is looked at again."""

from collections.abc import Iterable

from crows_shared.protocol.events import Asked, DayBegun, Grant, Limited
from crows_shared.state import Flock, Job
from crows_shared.state.jobs_fold import resume, touch
from crows_shared.state.limits import Day
from crows_shared.state.registry import folds


@folds(Limited)
def _limited(flock: Flock, event: Limited) -> bool:
    flock.limits[event.name] = event
    if event.value == event.setting:
        del flock.limits[event.name]
    if event.name == "dollars_per_day":
        _new_money(flock)
    elif event.name in ("tokens_per_item", "tokens_per_list"):
        _wake(flock, (job for job in flock.jobs.values() if job.lacks == "budget"))
    return True


@folds(DayBegun)
def _day_begun(flock: Flock, event: DayBegun) -> bool:
    _new_money(flock)
    flock.today = Day(event.day)
    return True


def asked_for_more(flock: Flock, ask: Asked) -> bool:
    assert ask.grant
    if not ask.job:
        flock.today.ask = ask.id
        return True
    job = flock.jobs.get(ask.job)
    if job is None or job.lacks != "budget" or job.ask:
        return False
    job.ask, job.budget_asks = ask.id, job.budget_asks + 1
    if not ask.grant.item:
        flock.runs[job.nest].ask = ask.id
    touch(flock, job)
    return True


def more_answered(flock: Flock, ask: Asked, approved: bool) -> None:
    assert ask.grant
    if job := flock.jobs.get(ask.job):
        job.refused = not approved
        _wake(flock, [job])
        if approved:
            grant(flock, job, ask.grant)
    elif approved:
        flock.today.granted += ask.grant.dollars
        _new_money(flock)


def grant(flock: Flock, job: Job, more: Grant) -> None:
    budget = flock.budgets[job.id]
    budget.granted = max(budget.granted, more.item)
    if run := flock.runs.get(budget.run):
        run.granted += more.run
        others = map(flock.jobs.__getitem__, sorted(run.jobs) if not more.item else ())
        _wake(flock, (each for each in others if each.lacks == "budget" and not each.ask))


def _new_money(flock: Flock) -> None:
    flock.asks.pop(flock.today.ask, None)
    _wake(flock, (job for job in flock.jobs.values() if job.lacks == "money"))


def _wake(flock: Flock, jobs: Iterable[Job]) -> None:
    for job in jobs:
        flock.budgets[job.id].woken = flock.seq
        resume(flock, job)
