"""A job's next step, stage by stage."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from crows_boss.attempts import reassigning, steps, volunteers
from crows_boss.budgets import costs, shortfalls
from crows_boss.budgets.pending import PendingBudget
from crows_boss.jobs import brains, changes, crews, gathering, plans, prerequisites
from crows_boss.jobs.outcomes import call_off, fail, finish, give_up, stall
from crows_boss.modes import mode_of
from crows_shared.log.faults import Faults
from crows_shared.protocol.events import Cleared, Crewed, Decision, Resumed, Stalled
from crows_shared.protocol.names import OWNER
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job


class JobSteps:
    """It remembers only where to look next turn, and finds that again from the state after a restart."""

    def __init__(
        self,
        settings: Settings,
        pending: PendingBudget,
        dice: random.Random,
        since: int | None,
        faults: Faults,
    ) -> None:
        self._settings = settings
        self._pending = pending
        self._dice = dice
        self._since = since
        self._faults = faults
        self._ready: dict[str, dict[str, Job]] = {}  # by nest, in the order they became ready
        self._leased: dict[str, Job] = {}
        self._leases_seen = 0
        self._chosen: Counter[str] = Counter()
        self._stepped: set[str] = set()

    def end_turn(self) -> None:
        self._chosen.clear()
        self._stepped.clear()

    def step(self, flock: Flock, job: Job, now: float) -> Decision:
        self._stepped.add(job.id)
        match job.stage:
            case _ if job.offers:
                self._ready.get(job.nest, {}).pop(job.id, None)
                return [volunteers.place(job, job.offers[0])]
            case _ if job.is_acting:
                return []  # whatever comes next must know how it ended
            case "cancelled":
                return call_off(job)
            case "approved":
                return finish(job, "accepted", job.output, reviewed=True)
            case "rejected":
                return finish(job, "rejected", job.output, job.plan_feedback, reviewed=True)
            case _ if job.listed and job.nest in flock.sent_lists:
                return []  # the run that starts in this turn goes by the job as it is now
            case _ if job.stalled:
                return [Resumed(job.id)] if self._has_what_it_lacked(flock, job, now) else []
            case "triage" if job.trouble:
                return give_up(job, "failed", job.trouble)
            case _ if job.wants_results:
                return []  # the gateway is reading them
            case "planned" | "ready" if lacking := prerequisites.unmet(job):
                return give_up(job, "waiting", prerequisites.why_not_flown(job, lacking))
            case "planned":
                return plans.choose_crew(flock, job, flock.limited(self._settings), self._chosen)
            case "crewed":
                return plans.clear_or_ask(flock, job, self._pending)
            case "plan_asked" if job.yes:
                return [Cleared(job.id)]
            case "ready":
                self._ready.setdefault(job.nest, {})[job.id] = job
            case "flying":
                return self._step_in_flight(flock, job, now)
            case "landing" if not job.landed and not self._is_served(flock, job):
                return stall(job, "gateway", "It lands when its list is run again with the same --repo.")
            case "landing":
                return changes.conclude_landing(job)
            case "merged":
                return gathering.conclude_merge(flock, job, self._spot_check(flock))
            case "output_asked" if job.yes:
                return finish(job, "accepted", job.output, spot_check=self._spot_check(flock))
        return []

    def launch(self, flock: Flock) -> Iterator[Decision]:
        """Start each nest's ready jobs in order, until one has to wait for its list's budget."""
        for nest, ready in list(self._ready.items()):
            while ready and nest not in flock.sent_lists:
                job = next(iter(ready.values()))
                is_ready = flock.jobs.get(job.id) is job and job.stage == "ready" and not job.stalled
                if is_ready and prerequisites.may_launch(job):
                    if not (decision := self._guarded(job, partial(self._launch, flock, job))):
                        break
                    yield decision
                del ready[job.id]
            if not ready:
                del self._ready[nest]

    def watch_leases(self, flock: Flock, now: float) -> Iterator[Decision]:
        """Leases run out with no event, so jobs with an outside crow are looked at every second."""
        if self._leases_seen != int(now):
            self._leases_seen, leased, self._leased = int(now), self._leased, {}
            for job in leased.values():
                if job.id in self._stepped:
                    self._leased[job.id] = job
                elif flock.jobs.get(job.id) is job and job.stage == "flying":
                    yield self._guarded(job, partial(self.step, flock, job, now))

    def _guarded(self, job: Job, step: Callable[[], Decision]) -> Decision:
        return self._faults.attempt(f"Job {job.id}", step, partial(fail, job))

    def _has_what_it_lacked(self, flock: Flock, job: Job, now: float) -> bool:
        match job.lacks:
            case "gateway":
                return self._is_served(flock, job)
            case "brain":
                return not brains.mismatch(flock, job)
            case "crow" if job.stage == "planned":
                return bool(crews.crew(flock, job, flock.limited(self._settings), Counter())[1])
            case "crow":
                moves = reassigning.reassign(flock, job, flock.limited(self._settings).lease, now, Counter())
                return not any(isinstance(move, Stalled) for move in moves)
            case "budget" if (ask := flock.asks.get(job.ask)) and (grant := ask.asked.grant) and grant.item:
                limit_then = grant.item - grant.run
                return self._pending.item_limit(flock, job.id) > limit_then
            # The ask that it was to wait for has been granted or withdrawn meanwhile.
            case "budget" if job.listed and not job.ask:
                return shortfalls.may_ask(job) and flock.runs[job.nest].ask not in flock.asks
            case "money":
                return not (flock.today.refused or flock.today.ask in flock.asks)
        return False  # the rest come with the owner's answer, a new day, or another run of its list

    def _launch(self, flock: Flock, job: Job) -> Decision:
        pending, mode = self._pending, job.mode or "solo"
        crows = [attempt.crow for attempt in job.attempts if attempt.crow]
        rivals = job.answers if job.contested else ()
        shown = costs.affordable(flock, job, crows, pending.usual_limit(flock), rivals)
        if job.revising and len(crows) > 1:  # one crow reworks a whole
            return [
                Crewed(
                    job.id,
                    "solo",
                    (crows[0],),
                    costs.round_cost(flock, job, "solo", crows[:1], shown).typical,
                )
            ]
        # A murder that is sent on to debate was the debate's first round.
        cost = (costs.crew_cost if job.contested else costs.round_cost)(flock, job, mode, crows, shown)
        if cost.needs > pending.item_room(flock, job.id):
            needs = pending.used(flock, job.id) + costs.round_cost(flock, job, mode, crows, shown).needs
            return shortfalls.meet(flock, job, shortfalls.of_item(flock, job.id, needs, pending), pending)
        if cost.needs > pending.list_room(flock, job.id):
            if pending.unsettled(flock, job.nest):
                return []
            return shortfalls.meet(
                flock, job, shortfalls.of_list(flock, job.id, cost.needs, pending), pending
            )
        allowed = cost.max_tokens(flock, pending.room(flock, job.id))
        hold = pending.hold(flock, job.id, cost.needs)
        return [shown.launch(flock, job, hold, allowed, mode_of(job).independent, job.contested, cost.answer)]

    def _step_in_flight(self, flock: Flock, job: Job, now: float) -> Decision:
        if outside := flock.awaited(job):
            if not self._is_served(flock, job):
                why = f"{outside[0]} is an outside crow, and works only under `crows up`."
                if (run := flock.runs.get(job.nest)) and run.repository:
                    why = f"{outside[0]} goes on with it when its list is run again with the same --repo."
                return stall(job, "gateway", why)
            self._leased[job.id] = job
            if short := self._out_of_money(flock, job):
                return short
        moves = reassigning.reassign(flock, job, flock.limited(self._settings).lease, now, self._chosen)
        if events := moves or steps.take(flock, job, self._pending):
            return events
        if (failures := gathering.failures_of(flock, job)) is None:
            return []
        return gathering.gather(flock, job, failures, self._pending, self._spot_check(flock))

    def _is_served(self, flock: Flock, job: Job) -> bool:
        """No outside crow can reach a private flock, but for the agent that its own command runs."""
        run = flock.runs.get(job.nest)
        return self._since is None or bool(run and run.repository and run.began > self._since)

    def _out_of_money(self, flock: Flock, job: Job) -> Decision:
        """An agent that reports its spend starts nothing more once the day's money is gone."""
        unclaimed = (
            each.crow for each in job.attempts if each.crow and not (each.claimed_at or each.has_ended)
        )
        reports = any(flock.crows[name.lower()].reports for name in unclaimed)
        if not reports or flock.dollars_left(self._settings) > 0:
            return []
        a_run = flock.limited(self._settings).dollars_per_day  # nothing says what one will cost
        ask = shortfalls.ask_for_money(flock, self._settings, self._pending, a_run, job.requester == OWNER)
        return stall(job, "money", shortfalls.out_of_money(flock, self._settings)) + ask

    def _spot_check(self, flock: Flock) -> bool:
        return self._dice.random() < flock.limited(self._settings).spot_checks
