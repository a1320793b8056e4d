"""Asks, and the owner's answers."""

from copy import copy

from crows_shared.fold import actions, limits, notes
from crows_shared.fold.jobs import advance, assign, free_crows, touch, wake
from crows_shared.fold.registry import folds
from crows_shared.protocol.events import Answered, Asked, Contested, Dismissed, Reviewed, Version
from crows_shared.state import Flock, Job, OpenAsk, OwnerCommand
from crows_shared.state.inbox import Opinion
from crows_shared.state.jobs import Removal, Shown


@folds(Asked)
def _asked(flock: Flock, ask: Asked) -> bool:
    if ask.id in flock.asks:
        return False
    if ask.kind == "case" and flock.crows[ask.crow.lower()].case != ask.id:
        return False
    if ask.kind == "budget" and not limits.asked_for_more(flock, ask):
        return False
    if ask.kind == "action" and not actions.awaits(flock, ask):
        return False
    if ask.kind == "note":
        notes.proposed(flock, ask)
    if ask.kind in ("plan", "output"):
        job = flock.jobs.get(ask.job)
        if job is None or job.stage not in (("crewed",) if ask.kind == "plan" else ("flying", "merged")):
            return False
        if ask.kind == "output" and not job.all_judged:
            return False
        advance(flock, job, "plan_asked" if ask.kind == "plan" else "output_asked")
        if ask.kind == "output":
            job.output, job.doubted, job.yes = ask.shown, bool(ask.doubts), False
            job.cited, job.assessed, job.run = ask.receipts, ask.assessed, ask.run
            job.showings, job.before, job.refused = job.showings + 1, None, False
            free_crows(flock, job)
        job.ask = ask.id
        touch(flock, job)
    flock.asks[ask.id] = OpenAsk(ask, flock.seq, flock.now)
    return True


@folds(Answered)
def _answered(flock: Flock, answer: Answered) -> bool:
    if not all(ask in flock.asks for ask in answer.asks):
        return False
    named = [flock.asks[ask].asked for ask in answer.asks]
    if answer.revise and any(flock.jobs[ask.job].detached for ask in named):
        return False  # another run got in first, and a wish must not become a rejection
    asks = [flock.asks.pop(ask.id).asked for ask in named]
    for ask in asks:
        if ask.kind == "plan":
            _plan_answered(flock, flock.jobs[ask.job], ask, answer)
        elif ask.kind == "output":
            _output_answered(flock, flock.jobs[ask.job], ask, answer)
        elif ask.kind == "budget":
            limits.more_answered(flock, ask, answer.approved)
        elif ask.kind == "action":
            actions.action_answered(flock, ask, answer)
        elif ask.kind == "permission":
            actions.permission_answered(flock, ask, answer.approved)
        elif ask.kind == "note":
            notes.proposal_answered(flock, ask, answer)
        elif ask.kind == "doubt":
            flock.opinions.append(
                Opinion(flock.seq, "doubt", answer.approved, flock.mock, ask.task_type, (ask.crow,))
            )
        elif ask.kind == "retire" and not answer.approved:
            flock.crows[ask.crow.lower()].spared_at = flock.now
        elif ask.kind in ("order", "retire") and answer.approved:
            flock.commands[ask.author][ask.id] = OwnerCommand(ask.id, ask.nest, ask.shown, consent=ask)
    return bool(asks)


def _plan_answered(flock: Flock, job: Job, ask: Asked, answer: Answered) -> None:
    if job.triaged and not (answer.solo or answer.strike):  # otherwise it is no word on the Sentry's plan
        flock.opinions.append(Opinion(flock.seq, "plan", answer.approved, job.mock, job.task_type))
    if answer.approved:
        if answer.solo:
            for attempt in job.attempts[1:]:
                assign(flock, job, attempt, "")
            job.mode, job.subtasks, job.attempts = "solo", (), job.attempts[:1]
            job.attempts[0].subtask = ""
        elif ask.grant:
            limits.grant(flock, job, ask.grant)
        advance(flock, job, "ready")
        return
    free_crows(flock, job)
    job.plan_feedback, job.attempts = answer.reason, []
    advance(flock, job, "triage" if answer.reason and job.triage and not answer.strike else "rejected")


def _output_answered(flock: Flock, job: Job, ask: Asked, answer: Answered) -> None:
    if not answer.revise:
        flock.opinions.append(
            Opinion(
                flock.seq, "result", answer.approved, job.mock, job.task_type, job.authors, job.was_rejected
            )
        )
    if answer.reason:
        notes.note_reason(flock, ask.id, job, answer.reason)
    if answer.approved:
        advance(flock, job, "approved")
    elif answer.reason and not job.detached:
        # The owner who asks for a revision has read the draft, which stands in for a missing verdict.
        showable = all(work.passed or (answer.revise and work.band != "breach") for work in job.works)
        job.versions += (Version(job.output, answer.reason, showable, rejected=not answer.revise),)
        job.revising, job.was_rejected = answer.revise, job.was_rejected or not answer.revise
        _fly_again(flock, job, ask)
    else:
        job.plan_feedback = answer.reason
        advance(flock, job, "rejected")


def _fly_again(flock: Flock, job: Job, ask: Asked) -> None:
    attempts = list(map(copy, job.attempts))
    job.before = Shown(ask, job.mode, job.subtasks, attempts, job.merge, job.disagreed, job.independent)
    flock.budgets[job.id].woken = flock.seq
    advance(flock, job, "ready")


@folds(Contested)
def _contested(flock: Flock, event: Contested) -> bool:
    job = flock.jobs.get(event.job)
    if job is None or job.stage != "output_asked" or job.detached:
        return False
    _fly_again(flock, job, flock.asks[job.ask].asked)
    job.mode, job.contested, job.revising, job.revisions = "debate", True, False, 0
    wake(flock, job)
    return True


@folds(Reviewed)
def _reviewed(flock: Flock, event: Reviewed) -> bool:
    flock.opinions.append(
        Opinion(flock.seq, "result", event.approved, event.mock, event.task_type, event.crows)
    )
    if event.change:
        flock.removals[event.job] = Removal(event.crows[0], event.change)
    return True


@folds(Dismissed)
def _dismissed(flock: Flock, event: Dismissed) -> bool:
    return True  # only the archive keeps it
