"""Releasing flights. Only Boss does, so the cap and the budgets are plain arithmetic on the log."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial
from itertools import chain, filterfalse
from typing import NamedTuple, Protocol

from crows_boss import pacing
from crows_boss.attempts import web
from crows_boss.budgets import costs, shortfalls
from crows_boss.budgets.pending import PendingBudget
from crows_boss.jobs import brains
from crows_boss.jobs.outcomes import put_off, stall
from crows_shared.log.faults import Faults
from crows_shared.protocol.bounds import bound, output_bound
from crows_shared.protocol.calls import Models, Price, Prompt
from crows_shared.protocol.events import DayBegun, Decision, Equipped, Grounded, Released
from crows_shared.protocol.names import OWNER
from crows_shared.protocol.text import Text, join
from crows_shared.protocol.web import SEARCH_DOLLARS
from crows_shared.settings import Settings
from crows_shared.state import Flight, Flock, Job
from crows_shared.state.flights import RANKS

_NEW_WORK = ("triage", "crow")
MOST_BREAKS = 2
"""A call that timed out or broke off may have been billed, so outside an outage it is tried once more."""
SHARED_TRIES = 0.1
"""The part of an item's budget that a shared triage may spend in vain. Its size may be why it fails."""
MOST_LOSSES = 4
"""A flight that keeps being lost may be what kills its runner."""
LAST_PER_SLOT = 3
"""When only so few new flights wait, a list is at its end."""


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

    def __init__(self, free: int, load: dict[str, int], dollars: float) -> None:
        self.free = free
        self.dollars = dollars  # reserved by flights in the air
        self.browsing: list[Flight] = []  # released to the web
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
            if (today := date.fromtimestamp(now).isoformat()) > flock.today.date and _needs_money(flock):
                yield [DayBegun(today)]
            elif not flock.paused:
                free = flock.limited(self._settings).flock_cap - len(flock.flying)
                dollars = sum(flock.flights[name].dollars for name in flock.flying)
                yield from self._release(
                    flock, _Turn(free, {each: load[each] for each in able}, dollars), now
                )
        elif runners:
            yield [Equipped(next(iter(runners.values())))]

    def _release(self, flock: Flock, turn: _Turn, now: float) -> Iterator[Decision]:
        flights = _in_order(flock, flock.limited(self._settings).flock_cap)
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
        cost = bound(flock.texts.resolve(flight.asked.call), flock.models)
        turn.free = free
        if refusal := self._refusal(flock, flight, cost):
            turn.stopped.add(job)
            return refusal
        shares = flight.asked.split(cost)
        if cost and any(tokens > pending.item_room(flock, payer) for payer, tokens in shares.items()):
            return []  # until the item's other flights settle
        if cost > pending.list_room(flock, job):
            turn.blocked.setdefault(budget.run, []).append(_Blocked(flight, cost))
            return []
        dollars = _most_dollars(flock, flight, cost)
        limit = flock.day_limit(self._settings)
        if dollars and flock.today.spent + turn.dollars + dollars > limit:
            return [] if turn.dollars else self._out_of_money(flock, flight, turn, dollars)
        if web.is_on_the_web(flight):
            if not self._may_browse(flock, flight, turn, limit - flock.today.spent - turn.dollars):
                return []
            turn.browsing.append(flight)
        turn.dollars += dollars
        runner = min(turn.load, key=turn.load.__getitem__)
        turn.load[runner] += 1
        turn.free -= 1
        if provider in flock.conditions:
            turn.closed.add(provider)
        for payer, tokens in shares.items():
            pending.reserve(flock, payer, tokens)
        return [Released(flight.asked.flight, flight.number + 1, runner, cost, dollars)]

    def _may_browse(self, flock: Flock, flight: Flight, turn: _Turn, dollars_left: float) -> bool:
        """Any flight on the web may overshoot, so it waits if another could do so on one of its budgets."""
        job, run = flight.asked.job, flock.budgets[flight.asked.job].run
        flying = (*map(flock.flights.__getitem__, flock.flying), *turn.browsing)
        others = [each.asked.job for each in flying if web.is_on_the_web(each)]
        in_list = sum(flock.budgets[each].run == run for each in others) if run else 0
        return not others or (
            others.count(job) * web.WORST_FLIGHT <= self._pending.item_room(flock, job)
            and in_list * web.WORST_FLIGHT <= self._pending.list_room(flock, job)
            and flight.price(flock.models).at_most(len(others) * web.WORST_FLIGHT, 0) <= dollars_left
        )

    def _out_of_money(self, flock: Flock, flight: Flight, turn: _Turn, dollars: float) -> Decision:
        why = shortfalls.out_of_money(flock, self._settings)
        turn.stopped.add(flight.asked.job)
        job = _job_that_can_wait(flock, flight)
        decision = stall(job, "money", why) if job else _ground(flight, why)
        is_owners = job.requester == OWNER if job else flight.asked.purpose == "errand"
        return decision + shortfalls.ask_for_money(flock, self._settings, self._pending, dollars, is_owners)

    def _refusal(self, flock: Flock, flight: Flight, cost: int) -> Decision:
        """Why a flight cannot be released however long it waits."""
        if flight.asked.shares:
            shares = flight.asked.split(cost).items()
            is_free = not flight.breaks and all(self._may_share(flock, *each) for each in shares)
            return [] if is_free else _ground(flight, join("Its items are to be triaged one by one."))
        job, spent = flock.jobs.get(flight.asked.job), flock.budgets[flight.asked.job].spent
        if job and isinstance(flight.asked.call, Prompt) and (why := brains.mismatch(flock, job)):
            return stall(job, "brain", why)
        if (
            job
            and job.listed
            and flight.asked.purpose in _NEW_WORK
            and (trouble := flock.runs[job.nest].trouble)
        ):
            # Nothing more is paid for that could not be checked.
            return put_off(job, "provider", trouble) or _ground(flight, trouble)
        if not cost or spent + cost <= self._pending.item_limit(flock, flight.asked.job):
            return []
        if job and flight.asked.purpose != "check":  # so that the owner is not asked again for each step
            rest = job.crows if job.stage == "flying" else [""]
            mode = job.mode if job.mode and job.stage == "flying" else "solo"
            shown = costs.affordable(flock, job, rest, self._pending.usual_limit(flock))
            if web.is_on_the_web(flight):
                cost *= sum(not attempt.has_ended for attempt in job.attempts)
            cost += costs.round_cost(flock, job, mode, rest, shown).needs
        short = shortfalls.of_item(flock, flight.asked.job, spent + cost, self._pending)
        return self._short(flock, flight, short)

    def _may_share(self, flock: Flock, id: str, tokens: int) -> bool:
        job, spent, limit = flock.jobs[id], flock.budgets[id].spent, self._pending.item_limit(flock, id)
        fits = spent + tokens <= limit and spent <= limit * SHARED_TRIES
        return fits and not (brains.mismatch(flock, job) or flock.runs[job.nest].trouble)

    def _unblock(self, flock: Flock, run: str, blocked: list[_Blocked]) -> Iterator[Decision]:
        """Flights wait for their list's budget only while something else is yet to settle."""
        jobs = {each.flight.asked.job: each for each in reversed(blocked)}
        stuck = sum(self._pending.committed(flock, job) - self._pending.used(flock, job) for job in jobs)
        if self._pending.unsettled(flock, run) > stuck:
            return
        for job, (flight, cost) in jobs.items():
            yield self._short(flock, flight, shortfalls.of_list(flock, job, cost, self._pending))
            if stuck:
                return  # what this one held may be enough for the rest

    def _short(self, flock: Flock, flight: Flight, short: shortfalls.Shortfall) -> Decision:
        """Unless the owner grants more, paid work reaches them unfinished, unchecked or unmerged."""
        if (job := _job_that_can_wait(flock, flight)) is None:
            return _ground(flight, short.why)
        is_new = flight.asked.purpose in _NEW_WORK and not any(len(each.steps) > 1 for each in job.attempts)
        # Chat has no next run, so of several attempts only this one fails.
        if shortfalls.may_ask(job) or (is_new and (job.listed or len(job.attempts) == 1)):
            short = short._replace(cause=flight.last_error)
            if decision := shortfalls.meet(flock, job, short, self._pending):
                return decision
        return _ground(flight, short.why)


def _in_order(flock: Flock, cap: int) -> Iterable[Flight]:
    """By rank, but a list's last crows go right after checks and errands.

    Otherwise its last item would make its calls one after another, while slots stood free.
    """
    queues, new = flock.queues, flock.queues[RANKS["crow"]]
    is_ending = len(new) <= LAST_PER_SLOT * cap and not queues[RANKS["triage"]]
    few = new if is_ending else ()
    last = dict.fromkeys(name for name in few if flock.budgets[flock.flights[name].asked.job].run)
    first, rest = queues[: RANKS["merge"]], chain(*queues[RANKS["merge"] :])
    return map(flock.flights.__getitem__, chain(*first, last, filterfalse(last.__contains__, rest)))


def _job_that_can_wait(flock: Flock, flight: Flight) -> Job | None:
    """A check cannot wait for the owner, since crows' feeds stop at a delivery that has no verdict.

    Nor does a shared triage: its items are then triaged one by one, and some of those may fit.
    """
    job = None if flight.asked.shares else flock.jobs.get(flight.asked.job)
    return job if job and not job.ask and flight.asked.purpose != "check" else None


def _needs_money(flock: Flock) -> bool:
    models = flock.models
    priced = models and {models.price, models.small_price, models.judge_price} != {Price()}
    agents_work = any(crow.reports and crow.jobs for crow in flock.crows.values())
    return bool(flock.today.ask or ((priced or flock.today.spent) and flock.queued) or agents_work)


def _most_dollars(flock: Flock, flight: Flight, tokens: int) -> float:
    call = flight.asked.call
    output = min(tokens, output_bound(call, flock.models))
    searches = call.web.searches if isinstance(call, Prompt) and call.web else 0
    return flight.price(flock.models).at_most(tokens - output, output) + searches * SEARCH_DOLLARS


def _ground(flight: Flight, why: Text) -> Decision:
    return [Grounded(flight.asked.flight, why)]
