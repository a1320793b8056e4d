"""Releasing flights. Only Boss does, so the cap and the budgets are plain arithmetic on the log."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple, Protocol

from crows_boss import brains, costs, pacing, receipts
from crows_boss.outcomes import over_budget, stall
from crows_boss.pending_budget import PendingBudget
from crows_shared.log.faults import Faults
from crows_shared.protocol.bounds import bound
from crows_shared.protocol.calls import Models, Prompt
from crows_shared.protocol.events import Decision, Equipped, Grounded, Released
from crows_shared.protocol.text import Text, join
from crows_shared.settings import Settings
from crows_shared.state import Flight, Flock

_NEW_WORK = ("triage", "crow")
MOST_BREAKS = 2
"""A call that timed out or broke off may have been billed, so outside an outage it is tried once more."""
MOST_LOSSES = 4
"""A flight that keeps being lost may be what kills its runner."""


class Runners(Protocol):
    def runners(self) -> dict[str, Models]:
        """The runners that are taking flights."""

    def is_gone(self, runner: str) -> bool:
        """Whether a runner is dead, or has been silent for so long that it must have stopped its calls."""


class _Blocked(NamedTuple):
    flight: Flight
    cost: int


class _Turn:
    """What one turn's releases have used up so far."""

    def __init__(self, free: int, load: dict[str, int]) -> None:
        self.free = free
        self.load = load  # by runner
        self.blocked: dict[str, list[_Blocked]] = {}  # by list
        self.stopped: set[str] = set()  # jobs
        self.closed: set[str] = set()  # providers that may have no more calls


class Dispatcher:
    def __init__(
        self, settings: Settings, pending: PendingBudget, runners: Runners, since: int | None, faults: Faults
    ) -> None:
        self.due_at: float | None = None  # when a provider that is slow or down may next be called
        self._settings = settings
        self._pending = pending
        self._runners = runners
        self._since = since or 0
        self._faults = faults

    def direct(self, flock: Flock, now: float) -> Iterator[Decision]:
        self.due_at = None
        load = Counter(flock.flights[name].runner for name in flock.flying)
        if gone := set(filter(self._runners.is_gone, load)):
            flights = map(flock.flights.__getitem__, flock.flying)
            yield [
                flight.lose(flock.models, "Its runner stopped answering.")
                for flight in flights
                if flight.runner in gone
            ]
        runners = self._runners.runners()
        if able := [runner for runner, models in runners.items() if models == flock.models]:
            if not flock.paused:
                free = self._settings.flock_cap - len(flock.flying)
                yield from self._release(flock, _Turn(free, {runner: load[runner] for runner in able}), now)
        elif runners:
            yield [Equipped(next(iter(runners.values())))]

    def _release(self, flock: Flock, turn: _Turn, now: float) -> Iterator[Decision]:
        flights: Iterable[Flight] = (flock.flights[name] for queue in flock.queues for name in queue)
        for who, condition in flock.conditions.items():
            if flock.crow(who):
                continue
            if (at := pacing.next_call_at(flock, who)) is None or at > now:
                turn.closed.add(who)
                self.due_at = min(filter(None, (self.due_at, at)), default=None)
            elif condition.state == "down":  # one call that always fails must not pass for an outage
                flights = sorted(flights, key=lambda flight: flight.number)
        for flight in flights:
            if turn.free <= 0:
                return
            name = flight.asked.flight
            step = partial(self._consider, flock, flight, turn)
            yield self._faults.attempt(f"Flight {name}", step, partial(_ground, flight))
        for run, blocked in turn.blocked.items():
            yield from self._unblock(flock, run, blocked)

    def _consider(self, flock: Flock, flight: Flight, turn: _Turn) -> Decision:
        pending, job, budget = self._pending, flight.asked.job, flock.budgets[flight.asked.job]
        if budget.woken <= self._since or job in turn.stopped or budget.run in flock.sent_lists:
            return []
        if (called_off := flock.jobs.get(job)) and called_off.stage == "cancelled":
            return []
        if flight.breaks >= MOST_BREAKS or flight.losses >= MOST_LOSSES:
            return _ground(flight, join(flight.last_error, f" Tried {flight.number} times."))
        if (provider := flock.provider(flight.asked.call)) in turn.closed:
            return []
        if (
            flight.asked.purpose == "triage"
            and budget.run in turn.blocked
            and pending.unsettled(flock, budget.run)
        ):
            return []
        free, turn.free = turn.free, 0  # no later flight overtakes one whose texts are still to be fetched
        cost = bound(flock.texts.resolve(flight.asked.call), flock.judge)
        turn.free = free
        if refusal := self._refusal(flock, flight, cost):
            turn.stopped.add(job)
            return refusal
        if cost and cost > pending.item_room(flock, job):
            return []  # until the item's other flights settle
        if cost > pending.list_room(flock, job):
            turn.blocked.setdefault(budget.run, []).append(_Blocked(flight, cost))
            return []
        runner = min(turn.load, key=turn.load.__getitem__)
        turn.load[runner] += 1
        turn.free -= 1
        if provider in flock.conditions:
            turn.closed.add(provider)
        pending.reserve(flock, job, cost)
        return [Released(flight.asked.flight, flight.number + 1, runner, cost)]

    def _refusal(self, flock: Flock, flight: Flight, cost: int) -> Decision:
        """Why a flight cannot be released however long it waits."""
        job, spent = flock.jobs.get(flight.asked.job), flock.budgets[flight.asked.job].spent
        if job and isinstance(flight.asked.call, Prompt) and (why := brains.mismatch(flock, job)):
            return stall(job, "brain", why)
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
            cost += costs.round_cost(flock, job, "solo", [""], receipts.for_round(flock, job)).at(costs.ROOMY)
        return _short(flock, flight, costs.item_shortfall(flock, spent + cost, self._settings, job))

    def _unblock(self, flock: Flock, run: str, blocked: list[_Blocked]) -> Iterator[Decision]:
        """Flights wait for their list's budget only while something else is yet to settle."""
        jobs = {each.flight.asked.job: each for each in reversed(blocked)}
        stuck = sum(self._pending.committed(flock, job) - self._pending.used(flock, job) for job in jobs)
        if self._pending.unsettled(flock, run) > stuck:
            return
        for job, (flight, cost) in jobs.items():
            why = costs.list_shortfall(cost, self._pending.list_room(flock, job), self._settings)
            yield _short(flock, flight, why)
            if stuck:
                return  # what this one held may be enough for the rest


def _short(flock: Flock, flight: Flight, why: str) -> Decision:
    """Work that is paid for goes to the owner unchecked or unmerged. Work that is not, waits."""
    job = flock.jobs.get(flight.asked.job)
    if job and flight.asked.purpose in _NEW_WORK and flight.last_error:
        return stall(
            job, "budget", join(flight.last_error, f" The budget has no room for another try. {why}")
        )
    # Chat has no next run, so of several attempts only this one fails.
    if job and flight.asked.purpose in _NEW_WORK and (job.listed or len(job.attempts) == 1):
        return over_budget(job, why)
    return _ground(flight, why)


def _ground(flight: Flight, why: Text) -> Decision:
    return [Grounded(flight.asked.flight, why)]
