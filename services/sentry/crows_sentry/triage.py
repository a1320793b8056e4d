"""Triage: is an item one crow's job, several parts, or a question for a murder?"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from crows_sentry import triage_calls
from crows_shared.log.faults import Faults
from crows_shared.protocol.calls import ITEM_LABELS, BatchReply, ItemPlan, Mode, Outcome, TriageReply
from crows_shared.protocol.events import Decision, Planned
from crows_shared.protocol.names import clip
from crows_shared.protocol.text import join
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job

MOST_WORDS = 20_000
_ASKED_A_TURN = 200
"""Of one list's items, so that their calls fit one record."""

_MODE_NAMED = re.compile(r"(?:(?:use|fly|make|it|as|a) )*(murder|solo)\W*", re.IGNORECASE)
"""A reason for rejecting a plan that needs no model, which might not heed it."""


class Triage:
    """A list's new items share a call. It only remembers which have none yet, as the state also says."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._new: set[str] = set()

    def step(self, flock: Flock, job: Job, settings: Settings) -> Decision:
        if planned := _without_a_model(flock, job):
            return [planned]
        if job.trouble:
            return []
        flight = flock.flights.get(next(iter(job.flights), job.triage_id))
        if flight is None and job.listed and not job.plan_count:
            self._new.add(job.id)
        elif flight is None:
            return [triage_calls.alone(job, settings)]
        elif flight.outcome and flight.asked.job == job.id:
            outcome = flock.texts.resolve(flight.outcome)
            if flight.asked.shares:
                return _read_batch([flock.jobs[id] for id in flight.asked.shares], outcome, settings)
            return [_read(job, outcome, settings)]
        return []

    def ask(self, flock: Flock, settings: Settings) -> Iterator[Decision]:
        """The calls for the new items that `step` has met."""
        lists: dict[str, list[Job]] = {}
        for id in sorted(self._new):  # a run's ids are in the order of its list
            if (job := flock.jobs.get(id)) and job.awaits_triage and not job.plan_count:
                lists.setdefault(job.nest, []).append(job)
            else:
                self._new.remove(id)
        for nest, jobs in lists.items():
            jobs = jobs[:_ASKED_A_TURN]
            step = partial(_ask_about, flock, jobs, settings)
            yield self._faults.attempt(f"Triage of {nest}", step, partial(_fail_first, jobs))


def _ask_about(flock: Flock, jobs: Sequence[Job], settings: Settings) -> Decision:
    return [triage_calls.together(flock, batch, settings) for batch in triage_calls.batches(flock, jobs)]


def _fail_first(jobs: Sequence[Job], why: str) -> Decision:
    return [failed(jobs[0], why)]


def _without_a_model(flock: Flock, job: Job) -> Planned | None:
    if not job.triage and (pool := flock.pool(job)) and all(flock.repository(job, crow) for crow in pool):
        return Planned(job.id, "solo", "code", join("It is done in a checkout of its own."), triaged=False)
    if not job.triage:
        return Planned(job.id, "solo", "general", join("Without a real brain, it flies solo."), triaged=False)
    if named := _MODE_NAMED.fullmatch(flock.read(job.plan_feedback)):
        mode: Mode = "murder" if named[1].lower() == "murder" else "solo"
        return Planned(job.id, mode, job.task_type, "", triaged=False, words=job.words, after=job.proposed)
    return None


def failed(job: Job, why: str) -> Planned:
    return Planned(job.id, "solo", "general", f"Triage failed, so it is solo: {why}", triaged=False)


def _read(job: Job, outcome: Outcome, settings: Settings) -> Planned:
    if outcome.error:
        return failed(job, outcome.error)
    return _plan(job, msgspec.json.decode(outcome.text, type=TriageReply), settings.max_subtasks)


def _read_batch(jobs: Sequence[Job], outcome: Outcome, settings: Settings) -> Decision:
    """An item with no plan is triaged alone. So is one with two, since another item may have written one."""
    plans = [] if outcome.error else msgspec.json.decode(outcome.text, type=BatchReply).plans
    by_label, times = {_label(plan.item): plan for plan in plans}, Counter(_label(p.item) for p in plans)
    decision: Decision = []
    earlier: dict[str, str] = {}
    for label, job in zip(ITEM_LABELS, jobs, strict=False):
        if times[label] == 1:
            needed = set(map(_label, by_label[label].after))
            after = tuple(id for other, id in earlier.items() if other in needed)
            decision.append(replace(_plan(job, by_label[label], settings.max_subtasks), after=after))
        else:
            decision.append(triage_calls.alone(job, settings))
        earlier[label] = job.id
    return decision


def _label(written: str) -> str:
    return written.upper().strip().removeprefix("ITEM").strip(" :.")


def _plan(job: Job, reply: TriageReply | ItemPlan, most: int) -> Planned:
    why = clip(" ".join(reply.why.split()), 300)
    subtasks = list(dict.fromkeys(filter(None, (" ".join(each.split()) for each in reply.subtasks))))
    words = max(0, min(MOST_WORDS, reply.words))
    if reply.mode != "split" or len(subtasks) < 2:
        return Planned(
            job.id, "murder" if reply.mode == "murder" else "solo", reply.task_type, why, words=words
        )
    if len(subtasks) > most:  # the surplus joins the last part, so that none of the item is dropped
        subtasks[most - 1 :] = ["; ".join(subtasks[most - 1 :])]
    return Planned(job.id, "split", reply.task_type, why, tuple(subtasks), words=words)
