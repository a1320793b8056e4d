"""Jobs, from planned to finished."""

from collections.abc import Callable
from typing import TypeVar

from crows_shared.protocol.calls import DIVERGENT, Setback
from crows_shared.protocol.events import (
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
    Renewed,
    Resumed,
    Reverted,
    Seated,
    Stalled,
)
from crows_shared.state import Flock, Job, Seat
from crows_shared.state.conditions_fold import note_answer, note_setback, was_answering
from crows_shared.state.flights_fold import book, drop_flight, leave_budget, use_budget
from crows_shared.state.jobs import Stage
from crows_shared.state.registry import folds

MOST_SETBACKS = 4
"""By then the trouble is the seat's own. Fewer would fail work on a crow that is merely unsteady."""

_ENDINGS = {"approved": ("accepted", True), "rejected": ("rejected", True), "cancelled": ("waiting", False)}

E = TypeVar(
    "E",
    bound=Planned
    | Crewed
    | Cleared
    | Launched
    | Seated
    | Renewed
    | GaveUp
    | Gathered
    | Compared
    | Merged
    | Reverted,
)


def folds_job(kind: type[E], *stages: Stage) -> Callable[[Callable[[Flock, Job, E], None]], None]:
    """Register a fold for an event that is void unless its job is open and at one of `stages`."""

    def register(change: Callable[[Flock, Job, E], None]) -> None:
        @folds(kind)
        def checked(flock: Flock, event: E) -> bool:
            job = flock.jobs.get(event.job)
            if job is None or job.stage not in stages or _is_overtaken(job, event):
                return False
            change(flock, job, event)
            touch(flock, job)
            return True

    return register


def _is_overtaken(job: Job, event: Event) -> bool:
    """Whether a delivery got in after Boss made this decision."""
    if isinstance(event, Seated):
        work = job.seats[event.seat].work
        return bool(work and work.band != "breach")
    return isinstance(event, Gathered | Launched | Reverted) and job.stage == "flying" and not job.all_judged


def touch(flock: Flock, job: Job) -> None:
    """Tell the services to look at a job again."""
    flock.touched[job.id] = True
    if job.listed and (run := flock.runs.get(job.nest)):
        (run.busy.discard if job.waits_for_owner else run.busy.add)(job.id)


def advance(flock: Flock, job: Job, stage: Stage) -> None:
    """Move on, which withdraws whatever was asked of the owner or a model for the last stage."""
    flock.asks.pop(job.ask, None)
    for flight in list(job.flights):
        drop_flight(flock, flight)
    job.stage, job.ask, job.stalled, job.lacks = stage, "", "", None
    touch(flock, job)


def stand_down(flock: Flock, job: Job) -> None:
    """Free a job's crows, and the tokens held for it."""
    book(flock, job.id, hold=0)
    for name in job.crows:
        flock.crows[name.lower()].jobs.pop(job.id, None)


def open_job(flock: Flock, job: Job) -> None:
    flock.jobs[job.id] = job
    use_budget(flock, job.id, job.id, run=job.nest if job.listed else "")
    touch(flock, job)


def seat_crow(flock: Flock, job: Job, seat: Seat, name: str) -> None:
    before, seat.crow = seat.crow, name
    if before and before not in job.crows:
        flock.crows[before.lower()].jobs.pop(job.id, None)
    if name:
        crow = flock.crows[name.lower()]
        crow.jobs[job.id] = True
        crow.hops, crow.worked_at = job.hops, flock.now


def restart_seat(flock: Flock, job: Job, index: int) -> None:
    drop_flight(flock, job.seat_id(index))
    seat = job.seats[index]
    seat.turn += 1
    seat.work, seat.failure, seat.claimed_at, seat.offered_at = None, "", 0, flock.now


def resume(flock: Flock, job: Job) -> None:
    """Lift a stall, and put the flights that it parked back in their queues."""
    job.stalled, job.lacks = "", None
    for flight_id in sorted(job.flights):
        flight = flock.flights[flight_id]
        if not (flight.runner or flight.outcome):
            flock.queues[flight.rank][flight_id] = True
    touch(flock, job)


@folds_job(Planned, "triage")
def _planned(flock: Flock, job: Job, event: Planned) -> None:
    advance(flock, job, "planned")
    job.plan_count += 1
    job.mode, job.task_type, job.subtasks = event.mode, event.task_type, event.subtasks
    job.triaged, job.plan_feedback = event.triaged, ""
    job.why, job.plan_note = ("", event.why) if job.triage and not event.triaged else (event.why, "")


@folds_job(Crewed, "planned", "ready")
def _crewed(flock: Flock, job: Job, event: Crewed) -> None:
    advance(flock, job, "crewed" if job.listed and job.stage == "planned" else "ready")
    stand_down(flock, job)
    job.mode, job.estimate = event.mode, event.estimate
    job.plan_note = event.note or job.plan_note
    if event.mode != "split":
        job.subtasks = ()
    job.seats = [Seat("", subtask) for subtask in job.subtasks or [""] * len(event.crows)]
    for seat, name in zip(job.seats, event.crows, strict=True):
        seat_crow(flock, job, seat, name)


@folds_job(Cleared, "crewed", "plan_asked")
def _cleared(flock: Flock, job: Job, _: Cleared) -> None:
    advance(flock, job, "ready")


@folds_job(Launched, "ready", "flying")
def _launched(flock: Flock, job: Job, event: Launched) -> None:
    advance(flock, job, "flying")
    book(flock, job.id, hold=event.hold)
    job.last_round, job.revisions = (job.answers, job.revisions + 1) if event.revise else ([], 0)
    job.seats = [seat for seat in job.seats if seat.crow]
    for seat in job.seats:
        if job.round:  # in the first round, a crow that was quick to deliver keeps its work
            seat.work, seat.failure, seat.claimed_at = None, "", 0
        seat.offered_at = flock.now
        seat_crow(flock, job, seat, seat.crow)
    job.round += 1
    job.contested = False
    job.max_tokens = event.max_tokens
    job.compared, job.divergence, job.merge, job.merge_error, job.disagreed = False, None, None, "", False


@folds_job(Seated, "flying")
def _seated(flock: Flock, job: Job, event: Seated) -> None:
    seat = job.seats[event.seat]
    seat.after_breach |= bool(seat.work and seat.work.band == "breach")
    if seat.crow not in seat.tried:
        seat.tried.append(seat.crow)
    restart_seat(flock, job, event.seat)
    seat_crow(flock, job, seat, event.crow)
    resume(flock, job)


@folds_job(Renewed, "flying")
def _renewed(flock: Flock, job: Job, event: Renewed) -> None:
    flock.crows[event.crow.lower()].heard_at = flock.now
    if seat := job.open_seat(event.seat):
        seat.claimed_at = flock.now


@folds_job(GaveUp, "flying")
def _gave_up(flock: Flock, job: Job, event: GaveUp) -> None:
    if seat := job.open_seat(event.seat):
        come_to_nothing(flock, job, seat, event.why, event.setback)


def come_to_nothing(flock: Flock, job: Job, seat: Seat, why: str, setback: Setback | None) -> None:
    """A try gave no work. The seat fails, unless its crow met passing trouble or only handed it back."""
    seat.setbacks += bool(setback) and was_answering(flock, seat.crow)
    if seat.setbacks >= MOST_SETBACKS:
        seat.setbacks, setback = 0, None
    if setback:
        note_setback(flock, seat.crow, setback, why)
    if setback or not why:
        restart_seat(flock, job, job.place_of(seat))
    else:
        seat.work, seat.failure = None, why
        note_answer(flock, seat.crow)


@folds_job(Reverted, "flying")
def _reverted(flock: Flock, job: Job, _: Reverted) -> None:
    advance(flock, job, "flying")
    stand_down(flock, job)
    job.seats, job.last_round = [Seat("", work=work) for work in job.last_round], []
    for seat, work in zip(job.seats, job.answers, strict=True):
        seat_crow(flock, job, seat, work.author)
    job.compared = True


@folds_job(Gathered, "flying")
def _gathered(flock: Flock, job: Job, event: Gathered) -> None:
    for index, seat in enumerate(job.seats):
        flight = flock.flights.get(job.seat_id(index))
        if flight and flight.outcome and not seat.work:
            seat.failure = flight.outcome.error
    advance(flock, job, "comparing" if event.compare else "merging")
    if not event.compare:
        job.max_tokens = event.max_tokens
        book(flock, job.id, hold=event.hold)


@folds_job(Compared, "comparing")
def _compared(flock: Flock, job: Job, event: Compared) -> None:
    advance(flock, job, "flying")
    job.compared, job.divergence = True, event.divergence
    job.disagreed = (event.divergence or 0) >= DIVERGENT


@folds_job(Merged, "merging")
def _merged(flock: Flock, job: Job, event: Merged) -> None:
    advance(flock, job, "merged")
    job.disagreed, job.merge_error = event.disagreed, event.error


@folds(Stalled)
def _stalled(flock: Flock, event: Stalled) -> bool:
    job = flock.jobs.get(event.job)
    if job is None or job.stage == "cancelled":
        return False
    job.stalled, job.lacks, job.has_stalled = event.why, event.lacks, True
    job.output = event.so_far or job.output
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
        if job.stage not in ("approved", "rejected"):
            advance(flock, job, "cancelled")
            stand_down(flock, job)
    return True


@folds(Finished)
def _finished(flock: Flock, event: Finished) -> bool:
    job = flock.jobs.get(event.job)
    if job is None or not _may_finish(job, event):
        return False
    advance(flock, job, job.stage)
    stand_down(flock, job)
    leave_budget(flock, job.id, job.id)
    del flock.jobs[job.id]
    if run := flock.runs.get(job.nest):
        run.jobs.discard(job.id)
        run.busy.discard(job.id)
    return True


def _may_finish(job: Job, event: Finished) -> bool:
    """A delivery, an answer or a cancellation that got in first wins over Boss's decision."""
    if job.stage in ("approved", "rejected", "cancelled"):
        return (event.status, event.reviewed) == _ENDINGS[job.stage]
    return job.all_judged and (
        event.status != "accepted" or job.stage in ("flying", "merged", "output_asked")
    )
