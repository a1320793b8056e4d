"""Jobs, from planned to finished."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from crows_shared.fold.conditions import note_answer, note_setback
from crows_shared.fold.flights import book, drop_batch, drop_flight, leave_budget, use_budget
from crows_shared.fold.order import propose, release
from crows_shared.fold.registry import E, folds
from crows_shared.protocol.calls import Setback
from crows_shared.protocol.events import (
    Action,
    Cancelled,
    Cleared,
    Compared,
    Crewed,
    Event,
    Finished,
    Gathered,
    GaveUp,
    Launched,
    Merged,
    Planned,
    Reassigned,
    Renewed,
    Restored,
    Resumed,
    Retried,
    Reverted,
    Stalled,
    ToolResult,
)
from crows_shared.protocol.packing import unpack
from crows_shared.protocol.text import Text, join
from crows_shared.state import Attempt, Flock, Job
from crows_shared.state.jobs import Stage, by_number

_ENDINGS = {"approved": ("accepted", True), "rejected": ("rejected", True), "cancelled": ("waiting", False)}
_WITH_THE_OWNER = ("plan_asked", "output_asked", "approved", "landing", "rejected")


def folds_job(kind: type[E], *stages: Stage) -> Callable[[Callable[[Flock, Job, E], None]], None]:
    """Register a fold for an event that is void unless its job is open and at one of `stages`."""

    def register(change: Callable[[Flock, Job, E], None]) -> None:
        @folds(kind)
        def checked(flock: Flock, event: Any) -> bool:
            job = flock.jobs.get(event.job)
            if job is None or job.stage not in stages or _is_overtaken(job, event):
                return False
            change(flock, job, event)
            touch(flock, job)
            return True

    return register


def _is_overtaken(job: Job, event: Event) -> bool:
    """Whether a delivery got in after Boss made this decision."""
    if isinstance(event, Reassigned):
        work = job.attempts[event.place].work
        return bool(job.offers or (work and work.band != "breach"))
    if isinstance(event, Retried):  # the owner and a new run may both ask for it
        return bool(event.checks or event.merge) and job.stage != "output_asked"
    if isinstance(event, Restored):
        return job.before is None or not job.all_judged
    return isinstance(event, Gathered | Launched | Reverted) and job.stage == "flying" and not job.all_judged


def touch(flock: Flock, job: Job) -> None:
    """After any change to a job. An action that has not started goes with its attempt."""
    for action in job.actions:
        if action.state in ("asked", "approved") and not job.open_step(action.step):
            void_action(flock, job, action)
    flock.note_change(job)


def void_action(flock: Flock, job: Job, action: Action) -> None:
    flock.asks.pop(action.id, None)
    result = ToolResult(note=join("It was not run, since its consent was withdrawn."), failed=True)
    job.change_action(replace(action, state="void", result=result))


def advance(flock: Flock, job: Job, stage: Stage) -> None:
    """Move on, which withdraws whatever was asked of the owner or a model for the last stage."""
    _withdraw_ask(flock, job)
    for flight in list(job.flights):
        drop_flight(flock, flight)
    for attempt in job.attempts:
        attempt.steps = ()
    job.stage, job.stalled, job.lacks, job.task, job.heading = stage, "", None, "", ""
    touch(flock, job)


def _withdraw_ask(flock: Flock, job: Job) -> None:
    """If it spoke for a whole list, another of the items that wait must now ask."""
    if flock.asks.pop(job.ask, None) and (run := flock.runs.get(job.nest)) and run.ask == job.ask:
        flock.touched.update(dict.fromkeys(sorted(run.jobs), True))
    job.ask = ""


def free_crows(flock: Flock, job: Job) -> None:
    """Free a job's crows, and the tokens held for it."""
    book(flock, job.id, hold=0)
    for name in job.crows:
        flock.crows[name.lower()].jobs.pop(job.id, None)


def open_job(flock: Flock, job: Job) -> None:
    flock.jobs[job.id] = job
    if (run := flock.runs.get(job.nest)) and run.repository:  # only its run has an agent for a revision
        run.jobs.add(job.id)
    use_budget(flock, job.id, job.id, run=job.nest if job.listed else "")
    touch(flock, job)


def assign(flock: Flock, job: Job, attempt: Attempt, name: str) -> None:
    before, attempt.crow = attempt.crow, name
    if before != name:
        _clear_sent_back(attempt)
        attempt.seen = ()
    if before and before not in job.crows:
        flock.crows[before.lower()].jobs.pop(job.id, None)
    if name:
        crow = flock.crows[name.lower()]
        crow.jobs[job.id] = True
        crow.hops, crow.worked_at = job.hops, flock.now


def _clear_sent_back(attempt: Attempt) -> None:
    attempt.sent_back, attempt.sent_back_by, attempt.not_landed, attempt.run = None, (), "", None


def drop_steps(flock: Flock, attempt: Attempt) -> None:
    for flight in attempt.steps:
        drop_flight(flock, flight)
    attempt.steps = ()


def start_over(flock: Flock, attempt: Attempt) -> None:
    drop_steps(flock, attempt)
    attempt.seen = by_number((*attempt.seen, *attempt.receipts))
    attempt.turn, attempt.tools, attempt.run = attempt.turn + 1, (), None
    attempt.work, attempt.failure, attempt.claimed_at, attempt.offered_at = None, "", 0, flock.now


def end_without_work(flock: Flock, attempt: Attempt, why: Text, setback: Setback | None) -> None:
    """An attempt gave no work. It has failed, unless its crow met passing trouble or only handed it back."""
    if setback:
        attempt.setbacks += flock.was_answering(attempt.crow)
        note_setback(flock, attempt.crow, setback, why)
    if setback or not why:
        start_over(flock, attempt)
    else:
        attempt.work, attempt.failure, attempt.setbacks = None, why, 0
        note_answer(flock, attempt.crow)


def wake(flock: Flock, job: Job) -> None:
    """The owner wants more of a job, and may have mended whatever made its provider refuse."""
    flock.budgets[job.id].woken = flock.seq
    if run := flock.runs.get(job.nest):
        run.trouble = ""


def resume(flock: Flock, job: Job) -> None:
    """Lift a stall, and put the flights that it parked back in their queues."""
    if job.lacks == "budget":
        _withdraw_ask(flock, job)
    job.stalled, job.lacks = "", None
    for flight_id in sorted(job.flights):
        flight = flock.flights[flight_id]
        if not (flight.runner or flight.outcome):
            flock.queues[flight.rank][flight_id] = True
    touch(flock, job)


@folds_job(Planned, "triage")
def _planned(flock: Flock, job: Job, event: Planned) -> None:
    advance(flock, job, "planned")
    propose(flock, job, event.after)
    job.plan_count += 1
    job.mode, job.task_type, job.subtasks = event.mode, event.task_type, event.subtasks
    job.triaged, job.plan_feedback, job.words = event.triaged, "", event.words
    job.why, job.plan_note = ("", event.why) if job.triage and not event.triaged else (event.why, "")


@folds_job(Crewed, "planned", "ready")
def _crewed(flock: Flock, job: Job, event: Crewed) -> None:
    advance(flock, job, "crewed" if job.listed and job.stage == "planned" else "ready")
    free_crows(flock, job)
    job.subtasks = job.subtasks if event.mode == job.mode else ()
    job.mode, job.independent = event.mode, event.independent
    job.estimate, job.needs = event.estimate, event.needs
    job.plan_note = event.note or job.plan_note
    job.attempts = [Attempt("", subtask) for subtask in job.subtasks or ("",) * len(event.crows)]
    for attempt, name in zip(job.attempts, event.crows, strict=True):
        assign(flock, job, attempt, name)


@folds_job(Cleared, "crewed", "plan_asked")
def _cleared(flock: Flock, job: Job, _: Cleared) -> None:
    advance(flock, job, "ready")


@folds_job(Launched, "ready", "flying")
def _launched(flock: Flock, job: Job, event: Launched) -> None:
    advance(flock, job, "flying")
    book(flock, job.id, hold=event.hold)
    job.last_round, job.revisions = (tuple(job.answers), job.revisions + 1) if event.revise else ((), 0)
    job.attempts = [attempt for attempt in job.attempts if attempt.crow]
    for attempt in job.attempts:
        if job.round:  # in the first round, a crow that was quick to deliver keeps its work
            attempt.work, attempt.failure, attempt.claimed_at = None, "", 0
            attempt.seen = by_number((*attempt.seen, *attempt.receipts))
            attempt.tools = ()
            _clear_sent_back(attempt)
        attempt.offered_at = flock.now
        assign(flock, job, attempt, attempt.crow)
    job.round += 1
    job.contested, job.expected = False, event.expected
    job.search, job.overview = event.search, event.overview
    job.receipts = tuple(unpack(event.receipts))
    job.numbered = by_number((*job.numbered, *job.receipts))
    job.from_files |= event.from_files
    job.max_tokens, job.independent = event.max_tokens, event.independent
    job.compared, job.divergence, job.merge, job.merge_error, job.disagreed = False, None, None, "", False


@folds_job(Reassigned, "flying")
def _reassigned(flock: Flock, job: Job, event: Reassigned) -> None:
    attempt = job.attempts[event.place]
    attempt.after_breach |= bool(attempt.work and attempt.work.band == "breach")
    if attempt.crow not in attempt.tried:
        attempt.tried += (attempt.crow,)
    start_over(flock, attempt)
    assign(flock, job, attempt, event.crow)
    resume(flock, job)


@folds_job(Renewed, "flying")
def _renewed(flock: Flock, job: Job, event: Renewed) -> None:
    flock.crows[event.crow.lower()].heard_at = flock.now
    if attempt := job.open_attempt(event.attempt):
        attempt.claimed_at, attempt.leases = flock.now, event.leases


@folds_job(GaveUp, "flying")
def _gave_up(flock: Flock, job: Job, event: GaveUp) -> None:
    if attempt := job.open_attempt(event.attempt):
        end_without_work(flock, attempt, event.why, event.setback)


@folds_job(Reverted, "flying")
def _reverted(flock: Flock, job: Job, _: Reverted) -> None:
    advance(flock, job, "flying")
    free_crows(flock, job)
    job.attempts, job.last_round = [Attempt("", work=work) for work in job.last_round], ()
    job.receipts = tuple(receipt for receipt in job.receipts if receipt.kind != "answer")
    for attempt, work in zip(job.attempts, job.answers, strict=True):
        assign(flock, job, attempt, work.author)
    job.compared = True


@folds_job(Restored, "ready", "flying", "comparing", "merging", "merged")
def _restored(flock: Flock, job: Job, _: Restored) -> None:
    before = job.before
    assert before
    advance(flock, job, "merged" if before.merge else "flying")
    free_crows(flock, job)
    job.mode, job.subtasks, job.attempts = before.mode, before.subtasks, before.attempts
    job.merge, job.merge_error, job.disagreed, job.contested = before.merge, "", before.disagreed, False
    job.independent, job.last_round = before.independent, ()


@folds_job(Gathered, "flying")
def _gathered(flock: Flock, job: Job, event: Gathered) -> None:
    for attempt in job.attempts:
        if attempt.steps and (outcome := flock.flights[attempt.steps[-1]].outcome):
            attempt.failure = outcome.error
    advance(flock, job, "comparing" if event.compare else "merging")
    job.task, job.heading = event.task, event.heading
    if not event.compare:
        job.max_tokens = event.max_tokens
        book(flock, job.id, hold=event.hold)


@folds_job(Compared, "comparing")
def _compared(flock: Flock, job: Job, event: Compared) -> None:
    advance(flock, job, "flying")
    job.compared, job.divergence, job.disagreed = True, event.divergence, event.disagreed


@folds_job(Merged, "merging")
def _merged(flock: Flock, job: Job, event: Merged) -> None:
    advance(flock, job, "merged")
    job.disagreed, job.merge_error = event.disagreed, event.error


@folds(Stalled)
def _stalled(flock: Flock, event: Stalled) -> bool:
    job = flock.jobs.get(event.job)
    if job is None or job.stage == "cancelled":
        return False
    if event.lacks in ("budget", "money") and job.stage in _WITH_THE_OWNER:
        return False  # lifting the stall would withdraw what they are being asked
    if job.lacks == "budget":
        resume(flock, job)  # which withdraws its ask
    job.stalled, job.lacks, job.has_stalled = event.why, event.lacks, True
    job.output = event.so_far or job.output
    drop_batch(flock, job)
    book(flock, job.id, hold=0)
    for flight in job.flights:
        flock.queues[flock.flights[flight].rank].pop(flight, None)
    touch(flock, job)
    return True


@folds(Resumed)
def _resumed(flock: Flock, event: Resumed) -> bool:
    if job := flock.jobs.get(event.job):
        resume(flock, job)
    return job is not None


@folds(Cancelled)
def _cancelled(flock: Flock, event: Cancelled) -> bool:
    for job in filter(None, map(flock.jobs.get, event.jobs)):
        if job.stage not in ("approved", "rejected") and not job.landed:
            advance(flock, job, "cancelled")
            free_crows(flock, job)
    return True


@folds(Finished)
def _finished(flock: Flock, event: Finished) -> bool:
    job = flock.jobs.get(event.job)
    if job is None or not _may_finish(job, event):
        return False
    advance(flock, job, job.stage)
    free_crows(flock, job)
    leave_budget(flock, job.id, job.id)
    for action in job.actions:
        flock.asks.pop(action.id, None)
    del flock.jobs[job.id]
    for dependant in release(flock, job):
        touch(flock, dependant)
    if run := flock.runs.get(job.nest):
        run.jobs.discard(job.id)
        run.busy.discard(job.id)
        if job.listed and event.status != "accepted" and job.started_actions:
            run.actions[job.id] = job.started_actions
    return True


def _may_finish(job: Job, event: Finished) -> bool:
    """A delivery, an answer, a cancellation or an action that got in first wins over Boss's decision."""
    if job.is_acting:
        return False
    if job.stage == "landing":
        return (event.status == "accepted") == bool(job.landed and not job.landed.problem)
    if job.stage in ("approved", "rejected", "cancelled"):
        return not job.offers and (event.status, event.reviewed) == _ENDINGS[job.stage]
    return job.all_judged and (
        event.status != "accepted" or job.stage in ("flying", "merged", "output_asked")
    )
