"""A job's next step, stage by stage."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from crows_boss import brains, costs, crews, plans, seats
from crows_boss.costs import FLOOR, ROOMY, PendingBudget
from crows_boss.outcomes import (
    call_off,
    fail,
    fall_short,
    finish,
    give_up,
    over_budget,
    present,
    side_by_side,
    stall,
    tell,
)
from crows_shared.log.faults import Faults
from crows_shared.protocol.bounds import bound, text_bound
from crows_shared.protocol.calls import DIVERGENT
from crows_shared.protocol.events import (
    Cleared,
    Crewed,
    Decision,
    Gathered,
    Launched,
    Resumed,
    Reverted,
    Stalled,
)
from crows_shared.protocol.names import ELDER
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job

MAX_REVISIONS = 2
LONGEST_MERGE = 256 * 1024
"""Bytes of answers. With the sources and the merge itself, its check must fit in one record."""

_UNMERGED = "The answers are not merged, since {}."


class JobSteps:
    """It remembers only where to look next turn, and finds that again from the state after a restart."""

    def __init__(
        self, settings: Settings, pending: PendingBudget, dice: random.Random, private: bool, faults: Faults
    ) -> None:
        self._faults = faults
        self._settings = settings
        self._pending = pending
        self._dice = dice
        self._private = private
        self._ready: dict[str, dict[str, Job]] = {}  # by nest, in the order they became ready
        self._leased: dict[str, Job] = {}
        self._leases_seen = 0
        self._seated: Counter[str] = Counter()
        self._stepped: set[str] = set()

    def end_turn(self) -> None:
        self._seated.clear()
        self._stepped.clear()

    def step(self, flock: Flock, job: Job, now: float) -> Decision:
        self._stepped.add(job.id)
        match job.stage:
            case "cancelled":
                return call_off(job)
            case "approved":
                return finish(job, "accepted", job.output, reviewed=True)
            case "rejected":
                return finish(job, "rejected", job.output, job.plan_feedback, reviewed=True)
            case _ if job.stalled:
                return [Resumed(job.id)] if self._has_what_it_lacked(flock, job, now) else []
            case "triage" if job.trouble:
                return give_up(job, "failed", job.trouble)
            case "planned":
                return plans.crew_up(flock, job, self._settings, self._seated)
            case "crewed":
                return plans.clear_or_ask(flock, job)
            case "plan_asked" if job.yes:
                return [Cleared(job.id)]
            case "ready":
                self._ready.setdefault(job.nest, {})[job.id] = job
            case "flying":
                return self._tend(flock, job, now)
            case "merged":
                return self._conclude_merge(flock, job)
            case "output_asked" if job.yes:
                return finish(job, "accepted", job.output, spot_check=self._spot_check())
        return []

    def launch(self, flock: Flock) -> Iterator[Decision]:
        """Start each nest's ready jobs in order, until one has to wait for its list's budget."""
        for nest, ready in list(self._ready.items()):
            while ready:
                job = next(iter(ready.values()))
                if flock.jobs.get(job.id) is job and job.stage == "ready" and not job.stalled:
                    if not (decision := self._attempt(job, partial(self._launch, flock, job))):
                        break
                    yield decision
                del ready[job.id]
            else:
                del self._ready[nest]

    def watch_leases(self, flock: Flock, now: float) -> Iterator[Decision]:
        """Leases run out with no event, so jobs with an outside crow are looked at every second."""
        if self._leases_seen != int(now):
            self._leases_seen, leased, self._leased = int(now), self._leased, {}
            for job in leased.values():
                if job.id in self._stepped:
                    self._leased[job.id] = job
                elif flock.jobs.get(job.id) is job and job.stage == "flying":
                    yield self._attempt(job, partial(self.step, flock, job, now))

    def _attempt(self, job: Job, step: Callable[[], Decision]) -> Decision:
        return self._faults.attempt(f"Job {job.id}", step, partial(fail, job))

    def _has_what_it_lacked(self, flock: Flock, job: Job, now: float) -> bool:
        match job.lacks:
            case "gateway":
                return not self._private
            case "brain":
                return not brains.mismatch(flock, job)
            case "crow" if job.stage == "planned":
                return bool(crews.crew(flock, job, self._settings, Counter())[1])
            case "crow":
                moves = seats.reseat(flock, job, self._settings.lease, now, Counter())
                return not any(isinstance(move, Stalled) for move in moves)
            case "budget" if not job.listed:
                flights = (flock.flights[name] for name in job.flights)
                needs = (bound(each.asked.call, flock.judge) for each in flights if not each.outcome)
                return flock.budgets[job.id].spent + max(needs, default=0) <= self._settings.tokens_per_item
        return False  # only another run of its list brings the rest

    def _launch(self, flock: Flock, job: Job) -> Decision:
        pending, settings = self._pending, self._settings
        crows = [seat.crow for seat in job.seats if seat.crow]
        if job.contested:  # the murder was the debate's first round
            cost = costs.crew_cost(flock, job, crows, job.answers)
        else:
            cost = costs.round_cost(flock, job, job.mode or "solo", crows)
        wanted = min(costs.longest_answer(settings), cost.most_within(pending.item_room(flock, job.id)))
        if wanted < FLOOR and job.rejected_output and len(crows) > 1:
            solo = costs.round_cost(flock, job, "solo", crows[:1])
            note = f"Another {job.mode} would not fit the item's budget, so this try is solo."
            return [Crewed(job.id, "solo", (crows[0],), solo.typical, note)]
        if wanted < FLOOR:
            needs = pending.used(flock, job.id) + cost.at(ROOMY)
            return over_budget(job, costs.item_shortfall(needs, settings, job))
        room = pending.list_room(flock, job.id)
        allowed = min(wanted, cost.most_within(room))
        if allowed < min(wanted, ROOMY) and pending.unsettled(flock, job.nest):
            return []
        if allowed < FLOOR:
            return over_budget(job, costs.list_shortfall(cost.at(FLOOR), room, settings))
        return [
            Launched(job.id, pending.hold(flock, job.id, cost.at(allowed)), allowed, revise=job.contested)
        ]

    def _tend(self, flock: Flock, job: Job, now: float) -> Decision:
        if outside := flock.awaited(job):
            if self._private:
                return stall(
                    job, "gateway", f"{outside[0]} is an outside crow, and works only under `crows up`."
                )
            self._leased[job.id] = job
        if events := seats.reseat(flock, job, self._settings.lease, now, self._seated) or seats.fly(
            flock, job
        ):
            return events
        failures = seats.failures(flock, job)
        return [] if failures is None else self._gather(flock, job, failures)

    def _gather(self, flock: Flock, job: Job, failures: list[str]) -> Decision:
        answers = job.answers
        if job.last_round and len(answers) < 2 and all(work.passed for work in answers):
            return [Reverted(job.id)]
        if not answers or (job.mode == "split" and len(answers) < len(job.seats)):
            return fall_short(job, failures)
        if len(answers) == 1:
            doubts = [] if job.mode == "solo" else ["Only one crow answered.", *failures]
            return present(flock, job, answers[0].text, doubts, spot_check=self._spot_check())
        if not all(work.passed for work in answers):
            return present(
                flock, job, side_by_side(job, answers), [_UNMERGED.format("not all of them passed")]
            )
        if sum(len(work.text.encode()) for work in answers) > LONGEST_MERGE:
            return present(flock, job, side_by_side(job, answers), [_UNMERGED.format("they are too long")])
        if not job.compared and (job.mode == "debate" or (job.mode == "murder" and not job.listed)):
            return [Gathered(job.id, compare=True)]
        return self._revise(flock, job) or self._merge(flock, job)

    def _revise(self, flock: Flock, job: Job) -> Decision:
        """Another round of a debate, unless the crows agree, the rounds are up or the budget is low."""
        if job.mode != "debate" or job.revisions >= MAX_REVISIONS or (job.divergence or 0) < DIVERGENT:
            return []
        if any(work.band != "clear" for work in job.answers):
            return []  # a further round would bury a doubt that the owner must see
        cost, pending = costs.crew_cost(flock, job, job.crows, job.answers), self._pending
        room = min(pending.item_room(flock, job.id), pending.list_room(flock, job.id))
        # Holding for a whole round and the ruling together would rule out most second rounds.
        ruling = costs.merge_cost(flock, job, text_bound(*(work.text for work in job.answers))).at(FLOOR)
        allowed = min(job.max_tokens, cost.most_within(room))
        if allowed < FLOOR or cost.typical + ruling > room:
            why = "The budget has no room for another round, so the Elder rules now (CROWS_TOKENS_PER_ITEM)."
            return [*tell(job, f"short{job.round}", why), *self._merge(flock, job)]
        hold = pending.hold(flock, job.id, min(room, cost.at(allowed) + ruling))
        return [Launched(job.id, hold, allowed, revise=True)]

    def _merge(self, flock: Flock, job: Job) -> Decision:
        if flock.mock and not job.mock:
            why = _UNMERGED.format("the Elder has no real brain (ANTHROPIC_API_KEY)")
            return present(flock, job, side_by_side(job, job.answers), [why])
        pending = self._pending
        answers = text_bound(*(work.text for work in job.answers))
        cost = costs.merge_cost(flock, job, answers)
        room = min(pending.item_room(flock, job.id), pending.list_room(flock, job.id))
        allowed = max(FLOOR, min(answers + FLOOR, costs.CEILING, cost.most_within(room)))
        hold = pending.hold(flock, job.id, min(room, cost.at(allowed)))
        return [Gathered(job.id, max_tokens=allowed, hold=hold)]

    def _conclude_merge(self, flock: Flock, job: Job) -> Decision:
        failures = [f"{seat.crow} failed: {seat.failure}" for seat in job.seats if seat.failure]
        if job.merge is None:
            doubts = [f"The {ELDER} could not merge these answers: {job.merge_error}", *failures]
            return present(flock, job, side_by_side(job, job.answers), doubts)
        if job.merge.watch is None:
            return []
        return present(flock, job, job.merge.text, failures, spot_check=self._spot_check())

    def _spot_check(self) -> bool:
        return self._dice.random() < self._settings.spot_checks
