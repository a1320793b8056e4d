"""Releasing flights. Only Boss does, so the cap and the budgets are plain arithmetic on the log."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from crows_boss import budget
from crows_boss.budget import Tab
from crows_boss.outcomes import over_budget, stall
from crows_shared.bounds import bound
from crows_shared.calls import Minds, Prompt
from crows_shared.events import Decision, Equipped, Grounded, Released
from crows_shared.settings import Settings
from crows_shared.state import Flight, Flock

_NEW_WORK = ("triage", "crow")


class Sky(Protocol):
    def runners(self) -> dict[str, Minds]:
        """The runners that are taking flights."""

    def is_gone(self, runner: str) -> bool:
        """Whether a runner is dead, or has been silent for so long that it must have stopped its calls."""


class _Blocked(NamedTuple):
    flight: Flight
    cost: int


class Tower:
    def __init__(self, settings: Settings, tab: Tab, sky: Sky, since: int | None) -> None:
        self._settings = settings
        self._tab = tab
        self._sky = sky
        self._since = since or 0

    def direct(self, flock: Flock) -> Iterator[Decision]:
        load = Counter(flock.flights[name].runner for name in flock.flying)
        if gone := set(filter(self._sky.is_gone, load)):
            flights = map(flock.flights.__getitem__, flock.flying)
            yield [
                flight.lose(flock.minds, "Its runner stopped answering.")
                for flight in flights
                if flight.runner in gone
            ]
        runners = self._sky.runners()
        if able := [runner for runner, minds in runners.items() if minds == flock.minds]:
            if not flock.paused:
                yield from self._release(flock, {runner: load[runner] for runner in able})
        elif runners:
            yield [Equipped(next(iter(runners.values())))]

    def _release(self, flock: Flock, load: dict[str, int]) -> Iterator[Decision]:
        tab, free = self._tab, self._settings.flock_cap - len(flock.flying)
        blocked: dict[str, list[_Blocked]] = {}  # by list
        stopped: set[str] = set()
        for flight in (flock.flights[name] for queue in flock.queues for name in queue):
            if free <= 0:
                return
            job, purse = flight.asked.job, flock.purses[flight.asked.job]
            if purse.woken <= self._since or job in stopped:
                continue
            if flight.asked.purpose == "triage" and purse.run in blocked and tab.unsettled(flock, purse.run):
                continue
            cost = bound(flight.asked.call, flock.judge)
            if refusal := self._refusal(flock, flight, cost):
                stopped.add(job)
                yield refusal
            elif cost and cost > tab.item_room(flock, job):
                continue  # until the item's other flights settle
            elif cost > tab.list_room(flock, job):
                blocked.setdefault(purse.run, []).append(_Blocked(flight, cost))
            else:
                runner = min(load, key=load.__getitem__)
                load[runner] += 1
                free -= 1
                tab.reserve(flock, job, cost)
                yield [Released(flight.asked.flight, flight.attempt + 1, runner, cost)]
        for run, flights in blocked.items():
            yield from self._unblock(flock, run, flights)

    def _refusal(self, flock: Flock, flight: Flight, cost: int) -> Decision:
        """Why a flight cannot be released however long it waits."""
        job, spent = flock.jobs.get(flight.asked.job), flock.purses[flight.asked.job].spent
        if job and job.listed and job.mock != flock.mock and isinstance(flight.asked.call, Prompt):
            brain = "the mock brain" if job.mock else "a real brain"
            return stall(job, "brain", f"It was begun on {brain}, which is not in use now.")
        if (
            job
            and job.listed
            and flight.asked.purpose in _NEW_WORK
            and (trouble := flock.runs[job.nest].trouble)
        ):
            return stall(job, "provider", trouble)  # nothing more is paid for that could not be checked
        if not cost or spent + cost <= self._settings.tokens_per_item:
            return []
        if job and flight.asked.purpose == "triage":
            cost += budget.round_cost(flock, job, "solo", [""]).at(budget.ROOMY)
        return _short(flock, flight, budget.item_shortfall(spent + cost, self._settings, job))

    def _unblock(self, flock: Flock, run: str, blocked: list[_Blocked]) -> Iterator[Decision]:
        """Flights wait for their list's budget only while something else is yet to settle."""
        jobs = {each.flight.asked.job: each for each in reversed(blocked)}
        stuck = sum(self._tab.committed(flock, job) - self._tab.used(flock, job) for job in jobs)
        if self._tab.unsettled(flock, run) > stuck:
            return
        for job, (flight, cost) in jobs.items():
            why = budget.list_shortfall(cost, self._tab.list_room(flock, job), self._settings)
            yield _short(flock, flight, why)
            if stuck:
                return  # what this one held may be enough for the rest


def _short(flock: Flock, flight: Flight, why: str) -> Decision:
    """Work that is paid for goes to the owner unchecked or unmerged. Work that is not, waits."""
    job = flock.jobs.get(flight.asked.job)
    if job and flight.asked.purpose in _NEW_WORK:
        return over_budget(job, why)
    return [Grounded(flight.asked.flight, why)]
