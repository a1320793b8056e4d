"""Asks, the owner's answers, and the trust that they move. Nothing else moves a crow's trust."""

from crows_shared.protocol.calls import TaskType
from crows_shared.protocol.events import Answered, Asked, Contested, Reviewed
from crows_shared.protocol.names import FLOCK, SENTRY
from crows_shared.state import Flock, Job, OpenAsk, OwnerCommand
from crows_shared.state.jobs_fold import advance, seat_crow, stand_down, touch
from crows_shared.state.registry import folds
from crows_shared.state.trust_fold import move_trust


@folds(Asked)
def _asked(flock: Flock, ask: Asked) -> bool:
    if ask.id in flock.asks:
        return False
    if ask.kind == "case" and flock.crows[ask.crow.lower()].case != ask.id:
        return False
    if ask.kind in ("plan", "output"):
        job = flock.jobs.get(ask.job)
        if job is None or job.stage not in (("crewed",) if ask.kind == "plan" else ("flying", "merged")):
            return False
        if ask.kind == "output" and not job.all_judged:
            return False
        advance(flock, job, "plan_asked" if ask.kind == "plan" else "output_asked")
        if ask.kind == "output":
            job.output, job.doubted, job.yes = ask.shown, bool(ask.doubts), False
            job.showings += 1
            stand_down(flock, job)
        job.ask = ask.id
        touch(flock, job)
    flock.asks[ask.id] = OpenAsk(ask, flock.seq, flock.now)
    return True


@folds(Answered)
def _answered(flock: Flock, answer: Answered) -> bool:
    asks = [flock.asks.pop(ask).asked for ask in answer.asks if ask in flock.asks]
    planned: set[tuple[bool, TaskType]] = set()
    for ask in asks:
        if ask.kind == "plan":
            job = flock.jobs[ask.job]
            if job.triaged and not answer.solo:
                planned.add((job.mock, job.task_type))
            _plan_answered(flock, job, answer)
        elif ask.kind == "output":
            _output_answered(flock, flock.jobs[ask.job], answer)
        elif ask.kind == "doubt":
            move_trust(flock, ask.crow, ask.task_type, flock.mock, answer.approved)
        elif ask.kind == "retire" and not answer.approved:
            flock.crows[ask.crow.lower()].spared_at = flock.now
        elif ask.kind in ("order", "retire") and answer.approved:
            flock.commands[ask.author][ask.id] = OwnerCommand(ask.id, ask.nest, ask.shown, consent=ask)
    for mock, task_type in sorted(planned):  # a batch counts once per task type
        move_trust(flock, SENTRY, f"triage/{task_type}", mock, answer.approved)
    return bool(asks)


def _plan_answered(flock: Flock, job: Job, answer: Answered) -> None:
    if answer.approved:
        if answer.solo:
            for seat in job.seats[1:]:
                seat_crow(flock, job, seat, "")
            job.mode, job.subtasks, job.seats = "solo", (), job.seats[:1]
            job.seats[0].subtask = ""
        advance(flock, job, "ready")
        return
    stand_down(flock, job)
    job.plan_feedback, job.seats = answer.reason, []
    advance(flock, job, "triage" if answer.reason and job.triage else "rejected")


def _output_answered(flock: Flock, job: Job, answer: Answered) -> None:
    authors = tuple(dict.fromkeys(work.author for work in job.answers))
    _judge_crew(flock, authors, job.task_type, job.mock, answer.approved, first=not job.rejected_output)
    if answer.approved:
        advance(flock, job, "approved")
    elif answer.reason and not job.detached:
        passed = all(work.passed for work in job.works)
        job.feedback, job.rejected_output = (
            answer.reason,
            job.output if passed else "[It did not pass the watch.]",
        )
        advance(flock, job, "ready")
    else:
        job.plan_feedback = answer.reason
        advance(flock, job, "rejected")


@folds(Contested)
def _contested(flock: Flock, event: Contested) -> bool:
    job = flock.jobs.get(event.job)
    if job is None or job.stage != "output_asked" or job.detached:
        return False
    job.mode, job.contested = "debate", True
    flock.budgets[job.id].woken = flock.seq
    advance(flock, job, "ready")
    return True


@folds(Reviewed)
def _reviewed(flock: Flock, event: Reviewed) -> bool:
    _judge_crew(flock, event.crows, event.task_type, event.mock, event.approved)
    return True


def _judge_crew(
    flock: Flock, names: tuple[str, ...], task_type: str, mock: bool, approved: bool, first: bool = True
) -> None:
    """Each try counts for its crows. A job counts once for the flock, by the `first` answer."""
    for name in names:
        move_trust(flock, name, task_type, mock, approved)
    # Last, since a first rejection puts a crow one level below where it stood before this.
    if first and not all(flock.crows[name.lower()].outside for name in names):
        move_trust(flock, FLOCK, task_type, mock, approved)
