"""Raised limits. Work that was short of one is looked at again."""

from collections.abc import Iterable

from crows_shared.fold.jobs import resume, touch
from crows_shared.fold.registry import folds
from crows_shared.protocol.events import Asked, DayBegun, Grant, Lack, Limited
from crows_shared.state import Flock, Job
from crows_shared.state.limits import Day


@folds(Limited)
def _limited(flock: Flock, event: Limited) -> bool:
    flock.limits[event.name] = event
    if event.value == event.setting:
        del flock.limits[event.name]
    if event.name == "dollars_per_day":
        _new_money(flock)
    elif event.name in ("tokens_per_item", "tokens_per_list"):
        for job in _short_of(flock, "budget"):
            resume(flock, job)
    return True


@folds(DayBegun)
def _day_begun(flock: Flock, event: DayBegun) -> bool:
    _new_money(flock)
    flock.today = Day(event.day)
    return True


def asked_for_more(flock: Flock, ask: Asked) -> bool:
    assert ask.grant
    if not ask.job:
        flock.today.ask, flock.today.refused = ask.id, False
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
        if approved:
            grant(flock, job, ask.grant)
        # The answer for a list is for all its items that have yet to get to a result.
        items = [] if ask.grant.item else [flock.jobs[id] for id in sorted(flock.runs[job.nest].jobs)]
        waiting = [job, *(each for each in items if each.lacks == "budget" and not each.ask)]
        for each in (job, *(each for each in items if each.stage != "output_asked")):
            each.refused |= not approved
        _wake(flock, waiting)
    elif approved:
        flock.today.granted += ask.grant.dollars
        _wake(flock, _short_of(flock, "money"))
    else:
        flock.today.refused = True


def grant(flock: Flock, job: Job, more: Grant) -> None:
    budget = flock.budgets[job.id]
    budget.granted = max(budget.granted, more.item)
    if run := flock.runs.get(budget.run):
        run.granted += more.run


def _new_money(flock: Flock) -> None:
    flock.asks.pop(flock.today.ask, None)
    flock.today.refused = False
    for job in _short_of(flock, "money"):
        resume(flock, job)


def _short_of(flock: Flock, what: Lack) -> list[Job]:
    return [job for job in flock.jobs.values() if job.lacks == what]


def _wake(flock: Flock, jobs: Iterable[Job]) -> None:
    """The owner has answered for these, so they go on even in a private flock that opened for other work."""
    for job in jobs:
        flock.budgets[job.id].woken = flock.seq
        resume(flock, job)
